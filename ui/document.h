#pragma once

#include "engine/workspace/workspace.h"
#include "ui/job_lane.h"

namespace quantscope {

/// A pair of schemes on trial. Its slot gives it a letter and a colour, and never changes.
struct Card {
    int slot = 0;
    LayerSchemes schemes;
};

/// What the user has opened and chosen. An operation that fails leaves all of it as it was.
class Document : public QObject {
    Q_OBJECT
public:
    static constexpr std::size_t minCards = 2;
    static constexpr std::size_t maxCards = 4;
    static constexpr int auditedSlot = 4; ///< For the colour and letter of the quantized file.

    explicit Document(QObject* parent = nullptr);

    /// These two work in the background, on `loading()`.
    void open(const Path& model, const DataSettings& data = {}, std::size_t firstLayer = 0);
    void setData(const DataSettings& data);
    void setDevice(const std::string& name);

    /// Opens a quantized file beside the model, in the background; an empty path closes it.
    void setAudited(const Path& path);
    [[nodiscard]] const Path& auditedPath() const { return m_auditedPath; }
    [[nodiscard]] const FileComparison& audited() const { return m_audited; }

    [[nodiscard]] JobLane& loading() { return m_loading; }
    [[nodiscard]] bool isOpen() const { return m_workspace != nullptr; }
    [[nodiscard]] bool hasData() const { return isOpen() && m_workspace->hasData(); }
    [[nodiscard]] const std::string& device() const { return m_device; }

    /// Only while `isOpen()`.
    [[nodiscard]] const Workspace& workspace() const { return *m_workspace; }
    [[nodiscard]] const Path& modelPath() const { return m_modelPath; }
    [[nodiscard]] std::span<const Layer> layers() const;

    [[nodiscard]] const Recipe& recipe() const { return m_recipe; }
    [[nodiscard]] const Path& recipePath() const { return m_recipePath; }
    [[nodiscard]] const LayerSchemes& appliedTo(std::size_t layer) const
    {
        return m_applied.at(layer);
    }
    void loadRecipeFrom(const Path& path);
    void saveRecipeTo(const Path& path);
    void apply(const LayerSchemes& schemes, const std::vector<std::size_t>& layers);
    void setDestination(const Destination& destination);
    void applyEverywhere(const LayerSchemes& schemes);
    void setLayersQuantized(const std::vector<std::size_t>& layers, bool quantized);

    [[nodiscard]] const std::vector<Card>& cards() const { return m_cards; }
    void setCard(std::size_t index, const LayerSchemes& schemes);
    void addCard();
    void removeCard(std::size_t index);

    /// A card's schemes as they can be used now: without data, only dynamic activations are
    /// quantized.
    [[nodiscard]] LayerSchemes usable(LayerSchemes schemes) const;

    /// Unset where the model has no layers.
    [[nodiscard]] std::optional<std::size_t> currentLayer() const { return m_current; }
    [[nodiscard]] const std::vector<std::size_t>& selection() const { return m_selection; }
    void setCurrentLayer(std::size_t layer);
    void setSelection(std::vector<std::size_t> layers);

signals:
    /// Another model is open, with a new recipe and current layer. `workspaceChanged` follows.
    void modelChanged();
    /// The model, the data or the device.
    void workspaceChanged();
    void recipeChanged();
    void cardsChanged();
    void auditedChanged();
    void currentLayerChanged();
    void selectionChanged();
    void failed(const QString& message);
    void deviceFellBack(const QString& notice);

private:
    void adoptModel(const Workspace& workspace, const Path& path, std::size_t firstLayer);
    void adoptWorkspace(const Workspace& workspace);
    [[nodiscard]] std::shared_ptr<const Backend> makeBackend(const std::string& device);
    void setRecipe(Recipe recipe);
    void attempt(const std::function<void()>& action);
    [[nodiscard]] int freeSlot() const;

    std::string m_device = "auto";
    std::shared_ptr<const Backend> m_backend;
    std::unique_ptr<const Workspace> m_workspace;
    Path m_modelPath;
    Path m_auditedPath;
    FileComparison m_audited;
    Recipe m_recipe;
    Path m_recipePath;
    std::vector<LayerSchemes> m_applied;
    std::vector<Card> m_cards;
    std::optional<std::size_t> m_current;
    std::vector<std::size_t> m_selection;
    JobLane m_loading;
};

} // namespace quantscope
