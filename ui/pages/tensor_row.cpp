#include "ui/pages/tensor_row.h"

namespace quantscope {

TensorRow::TensorRow(QWidget* parent)
    : TensorView(parent)
    , m_scene(
          [](const SceneKey& key, const Job& job, const auto&) {
              job.report("Reading the tensor");
              return key.probe->look(*key.workspace, key.workspace->plan(key.recipe, quietly(job)),
                                     key.id, key.sample, job);
          },
          [this](std::size_t, std::size_t) { emit sceneChanged(); })
    , m_patch(
          [](const PatchKey& key, const Job& job, const auto&) {
              return std::make_shared<MapPatch>(key.map->reduce(key.window, key.resolution.height(),
                                                                key.resolution.width(), job));
          },
          [this](std::size_t, std::size_t) {
              if (const auto& patch = m_patch.only(); patch.isFresh && patch.value)
                  canvas().setPatch(*patch.value);
          },
          "Drawing the tensor")
{
    connect(&canvas(), &MapCanvas::viewChanged, this, &TensorRow::followView);
}

void TensorRow::want(const std::optional<SceneKey>& key)
{
    if (key)
        m_role = schemeRoleOf(key->id.kind);
    m_scene.want(key ? std::vector{*key} : std::vector<SceneKey>());
}

const TensorScene* TensorRow::scene() const
{
    const Live<TensorScene>& result = m_scene.only();
    return result.isFresh && result.value ? &*result.value : nullptr;
}

void TensorRow::draw(float peak)
{
    const Live<TensorScene>& result = m_scene.only();
    if (scene() != nullptr)
        setScene(*scene(), m_role, peak);
    else if (result.isFresh)
        setAbsence(result.problem);
    else if (!result.value)
        setAbsence(m_scene.all().empty() ? QString() : tr("Reading the tensor…"));
    setOutdated(!result.isFresh);
}

void TensorRow::followView()
{
    const std::shared_ptr<const TensorMap>& map = canvas().scene().map;
    if (map)
        m_patch.want({{map, canvas().geometryOfMap().window, canvas().resolution()}});
    else
        m_patch.want({});
}

void TensorRow::refresh()
{
    m_scene.refresh();
    m_patch.refresh();
}

} // namespace quantscope
