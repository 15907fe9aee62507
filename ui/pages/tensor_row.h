#pragma once

#include "ui/document/live_results.h"
#include "viewers/tensor/tensor_view.h"

namespace quantscope {

/// The key of a tensor's scene. Only an edit of its own quantizer makes it stale.
struct SceneKey {
    std::shared_ptr<const TensorProbe> probe;
    SharedWorkspace workspace;
    QuantizerId id;
    std::size_t sample = 0;
    Scheme scheme;
    LayerSchemes ofLayer;
    Recipe recipe;

    bool operator==(const SceneKey& other) const
    {
        return std::tie(probe, workspace, id, sample, scheme, ofLayer)
            == std::tie(other.probe, other.workspace, other.id, other.sample, other.scheme,
                        other.ofLayer)
            && recipe.destination() == other.recipe.destination();
    }
};

/// A TensorView that reads its tensor, and reduces it to the screen, in the background.
class TensorRow : public TensorView {
    Q_OBJECT
public:
    explicit TensorRow(QWidget* parent = nullptr);

    void want(const std::optional<SceneKey>& key);

    /// Null until the wanted scene has been read.
    [[nodiscard]] const TensorScene* scene() const;

    /// Draws that scene, with colours that end at `peak`.
    void draw(float peak);

    [[nodiscard]] std::array<JobLane*, 2> lanes() { return {&m_scene.lane(), &m_patch.lane()}; }
    void refresh();

signals:
    void sceneChanged();

private:
    struct PatchKey {
        std::shared_ptr<const TensorMap> map;
        MapWindow window;
        QSize resolution;

        bool operator==(const PatchKey&) const = default;
    };

    void followView();

    Role m_role = Role::Weight;
    Derived<SceneKey, TensorScene> m_scene;
    Derived<PatchKey, std::shared_ptr<const MapPatch>> m_patch;
};

} // namespace quantscope
