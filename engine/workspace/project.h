// A project is a NumPy archive of byte arrays. The array `project` is JSON with these keys:
//
// - `version` is 6. Version 2 added text and the last five data settings, 3 added `runs` and
//   `goals`, 4 added `examples`, `sampling` and the array `histograms`, 5 added the array
//   `sensitivity`, and 6 added the tasks `transcription` and `generation` with their figures, and a
//   folder as the model. An older project has its sensitivity measured when it is first needed.
// - `model` is the path, as [relative, absolute].
// - `fingerprint` is `size:crc32` of each model file, or empty if one changed while it was open.
// - `data` and `recipe` are the data settings and the recipe.
// - `cards` has each card's `slot` (0 to 3), `weights` and `activations`.
// - `current_layer` is a position, from 0.
// - `examples` says whether the project is saved with examples.
// - `figures` has the last figures, or null. Before version 3 they become the first run.
// - `data_fingerprint` is optional. It is `count:crc32` of the calibration and of the evaluation
//   samples, with a space between, and covers their first batch and 64 MiB of each file.
// - `runtime` is optional. It names the runtime and provider behind `figures`, which are measured
//   again under another.
// - `runs` has the runs, and `goals` the last search's goals, with the keys of a run's `figures`.
//
// `data` has `calibration`, `evaluation` and `labels` (a path, "random" or ""), `samples` (0 for
// all), and the flags `preprocess`, `fit`, `mean`, `std`, `bgr` and `size`. These are optional:
//
// - `state` maps inputs to outputs, and `resample` is `bilinear` if absent.
// - `picture_steps[]` (`rule`, `size`, `multiple`, `fill`) takes the place of `size` and `fit`.
// - `resizes_unrounded` keeps more than 8 bits, and `over_white` shows transparency as white.
// - `scale_stated` says that the pixels' scale was chosen, and `picture_refusal` why the model's
//   settings are unusable.
// - `crop_share` is the kept part of the shorter side, `tokenizer` and `classes` are paths, and
//   `context` and `task` are 0 and empty by default.
//
// `figures` has `samples`, `sampling`, `labels`, `why_no_top1` and `outputs[]` (`name`, and the
// `sums` behind its SQNR and cosine). It may have `top1` (float, quantized and drop) and `task`
// (`kind`, `headline`, `grade` from 0 for good to 2 for poor, `reason`, `noise`).
//
// A run has:
//
// - `number`, `name`, `named` (by the user), `origin` (`hand`, `search` or `file`), `recipe`, and
//   an audited `file`;
// - the `data` fingerprint, `samples`, `on_part` (whether those were held out) and perhaps
//   `runtime`;
// - `figures`, with any of `sqnr_db` (1000 or -1000 if not finite), `drop`, `agreement`, `cosine`,
//   `kl`, `word_error_rate`, `same_outputs`, `bytes` and `speed`;
// - `task`, `headline`, and `quality`, which is the grade;
// - `sqnr_by_layer`, with dB or null for each layer, once the run has been compared.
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
/// unless the choices ask for examples. It never replaces one of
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
