#pragma once

#include "engine/workspace/cards.h"
#include "engine/workspace/runs.h"

namespace quantscope {

constexpr std::string_view projectExtension = ".qscope";

/// What the user has chosen, besides the model and the data.
struct Choices {
    Recipe recipe;
    std::vector<Card> cards;
    std::size_t currentLayer = 0;
    std::optional<Comparison> figures; ///< Of the recipe on the data, if they are up to date.
    RunLog runs;
    /// Whether the project holds the whole calibration, from which samples can be recovered.
    bool keepsExamples = false;
};

/// Writes the choices, the workspace's data settings, and the path and fingerprint of its model;
/// with `withCalibration`, a digest of that and of the sensitivity too, which holds no sample
/// unless the choices ask for examples. docs/formats.md has the format. It never replaces one of
/// `otherInputs`.
void saveProject(const Workspace& workspace, const Choices& choices, const Path& path,
                 bool withCalibration = true, const Job& job = {},
                 const std::vector<Path>& otherInputs = {});

struct OpenedProject {
    Workspace workspace; ///< Calibrated, if it has data.
    Choices choices;
    std::vector<std::string>
        notices; ///< Sentences about what has changed or is missing since it was saved.
};

/// Runs the model, unless the file has examples and they still hold. Throws if the file is of
/// a newer version, or the model cannot be opened.
[[nodiscard]] OpenedProject openProject(const Path& path, std::shared_ptr<const Backend> backend,
                                        const Job& job = {});

/// Where the project expects its model, which may no longer be there.
[[nodiscard]] Path modelOfProject(const Path& path);

/// As `openProject()`, for a model that has moved to `model` unless that is empty, and with any
/// runtime. Before it calibrates again, `onSaved` gets the project as it would be without its data,
/// if that can predict harm.
[[nodiscard]] OpenedProject openProjectWith(
    const Path& path, const Path& model, std::shared_ptr<const Backend> backend,
    const Job& job = {}, const SharedRuntime& runtime = openRuntime(),
    const std::function<void(const OpenedProject&)>& onSaved = {});

} // namespace quantscope
