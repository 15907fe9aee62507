#pragma once

#include "engine/analysis/magnitudes.h"
#include "engine/sensitivity/prediction.h"
#include "engine/workspace/outcome.h"

namespace quantscope {

class Evaluator;
class MemoryBudget;
class Predictor;
class Recovery;

struct DataSettings {
    Path calibration;
    std::optional<std::size_t> samples; ///< So many are drawn from `calibration`.
    Path evaluation;                    ///< Empty: some of `calibration` are held out for that.
    Path labels;                        ///< For whichever set is evaluated on.

    Preprocessing preprocessing; ///< For whichever set is pictures.
    StateLinks state; ///< With any, the feeds are a stream, and each model runs on its own state.

    TextSettings text; ///< Without a tokenizer, the one that lies with the model is used.
    std::optional<TaskKind> task; ///< Unset: it is inferred.
    Path classes;                 ///< Their names. Empty: those of the model's config.json, if any.

    bool operator==(const DataSettings&) const = default;
};

/// A model with its data, device and runtime, and the caches of what has been computed from them,
/// which draw on one memory budget. The functions that export, diagnose and tune all start from
/// one.
///
/// It is a value. Copies are cheap and share what has been computed, such as the calibration, and
/// any number of threads may use them at once.
class Workspace {
public:
    /// `path` is an .onnx or .gguf file, a safetensors checkpoint, or a folder with one of those,
    /// or with the graphs of an encoder-decoder model.
    [[nodiscard]] static Workspace open(const Path& path, std::shared_ptr<const Backend> backend,
                                        const Job& job = {});
    Workspace(const std::shared_ptr<const Model>& model, std::shared_ptr<const Backend> backend);

    /// Checks the data against the model's inputs. Calibration waits until something needs it.
    [[nodiscard]] Workspace withData(const DataSettings& settings, const Job& job = {}) const;
    [[nodiscard]] Workspace withBackend(std::shared_ptr<const Backend> backend) const;

    /// It starts with the bundled ONNX Runtime, and a GGUF model always keeps llama.cpp. Whatever a
    /// runtime has computed is computed again, but for a calibration that was given.
    [[nodiscard]] Workspace withRuntime(const SharedRuntime& runtime) const;

    /// For a GGUF file that is quantized already: without data, and with those tensors as layers
    /// that can be quantized again. Any other workspace stays as it is.
    [[nodiscard]] Workspace withWeightsExpanded() const;

    /// With other samples than its settings name, such as a part of those.
    [[nodiscard]] Workspace withSamples(std::shared_ptr<const SampleSource> calibration,
                                        std::shared_ptr<const SampleSource> evaluation) const;

    /// Calibrates on two thirds of the samples, and evaluates on the rest. It is unset if there is
    /// other evaluation data, or only one feed. Every call gives a copy of the same workspace.
    [[nodiscard]] std::optional<Workspace> withSamplesHeldOut() const;

    /// With at most so many samples in each set, for a job that has no time for more.
    [[nodiscard]] Workspace withFewerSamples(std::size_t calibration, std::size_t evaluation,
                                             const Job& job) const;

    /// With the inputs' shapes fixed as the destination needs them, and the data fitted to those;
    /// itself if they are so already. `evaluate()` and `exportModel()` call it by themselves.
    [[nodiscard]] Workspace withShapesFor(const Destination& destination,
                                          const Job& job = {}) const;

    /// Shares only the calibration and the sensitivity, so that whatever else it computes goes when
    /// it does.
    [[nodiscard]] Workspace withOwnCaches() const;

    /// Remembers settings whose files cannot be opened. It has data only once it is given a
    /// calibration, and never evaluates.
    [[nodiscard]] Workspace withMissingData(const DataSettings& settings) const;

    /// With a calibration that was made earlier, for this model and data.
    [[nodiscard]] Workspace withCalibration(Calibration calibration) const;

    /// The same for a sensitivity.
    [[nodiscard]] Workspace withSensitivity(Sensitivity sensitivity) const;

    [[nodiscard]] const Model& model() const;
    [[nodiscard]] const Backend& backend() const { return *m_backend; }
    [[nodiscard]] const Runtime& runtime() const;
    [[nodiscard]] bool hasData() const;
    [[nodiscard]] bool canEvaluate() const;

    /// Whether calibration sees the evaluation samples, or most of them.
    [[nodiscard]] bool evaluatesOnCalibration() const;

    /// `Model::fingerprint()`, as it was the first time.
    [[nodiscard]] std::string fingerprint(const Job& job = {}) const;

    /// Tells the calibration samples and the evaluation samples from any others, with a space
    /// between the two parts. It reads them the first time, and is empty unless `canEvaluate()`.
    std::string dataFingerprint(const Job& job = {}) const; // NOLINT(modernize-use-nodiscard)

    /// Of the first weight of the layer at that place.
    [[nodiscard]] Magnitudes weightMagnitudes(std::size_t layer) const;

    /// Empty without data.
    [[nodiscard]] DataSettings dataSettings() const;
    [[nodiscard]] std::size_t calibrationSamples() const;

    /// Null unless `canEvaluate()`.
    [[nodiscard]] std::shared_ptr<const SampleSource> calibrationSource() const;
    [[nodiscard]] std::shared_ptr<const SampleSource> evaluationSource() const;

    /// The same, but with the windows that a GGUF model has kept for calibration too.
    [[nodiscard]] std::shared_ptr<const SampleSource> wholeEvaluationSource() const;

    /// Measures against `model()` on the evaluation samples. Unless `canEvaluate()`, it only times.
    [[nodiscard]] const Evaluator& evaluator() const;

    /// Whether either set is noise.
    [[nodiscard]] bool hasRandomData() const;

    /// Sentences that belong beside every figure from the data.
    [[nodiscard]] std::vector<std::string> dataWarnings() const;

    /// The files that no output may replace: the model with its settings, the data and the runtime.
    [[nodiscard]] std::vector<Path> inputPaths() const;

    /// Runs the model the first time. Null without data, and for a GGUF model.
    const Calibration* calibration(const Job& job = {}) const; // NOLINT(modernize-use-nodiscard)

    /// Whether it has a sensitivity, or the data to measure one.
    [[nodiscard]] bool canPredict() const;

    /// Whether it has one already. It waits for one that is being measured.
    [[nodiscard]] bool knowsSensitivity() const;

    /// Runs the model forwards and backwards the first time. Throws unless `canPredict()`.
    [[nodiscard]] const Sensitivity& sensitivity(const Job& job = {}) const;

    /// The harm of each quantizer of a plan that this workspace has made. It runs no export. The
    /// plan's scales are applied to `values` if those are given, and else to the calibration.
    [[nodiscard]] Prediction predict(const Plan& plan, const Job& job = {},
                                     const Calibration* values = nullptr) const;

    /// This workspace after the recipe's steps of recovery; itself if there are none. Its model is
    /// the rewritten float model. Its plans and analyses give a layer the fitted codes and bias
    /// whenever they ask for the weight scheme that the recipe gives it. What has been worked out
    /// is kept, so a second call is quick.
    [[nodiscard]] Workspace recovered(const Recipe& recipe, const Job& job = {}) const;

    /// What `recovered()` has done to make this workspace; null for any other workspace.
    [[nodiscard]] const Recovery* recovery() const { return m_recovery.get(); }

    /// Why `recovered()` would refuse these steps, as sentences.
    [[nodiscard]] std::optional<std::string> whyNoRecovery(RecoverySteps steps) const;

    /// For `model()` as it is: the recipe's steps of recovery are for `recovered()`, which
    /// `evaluate()` and `exportModel()` call by themselves.
    [[nodiscard]] Plan plan(const Recipe& recipe, const Job& job = {}) const;

    /// `schemes` holds one entry per layer.
    [[nodiscard]] Plan plan(const std::vector<LayerSchemes>& schemes,
                            const Destination& destination, const Job& job = {}) const;

    /// Of the layer at that place in the model's list.
    [[nodiscard]] LayerAnalysis analyze(std::size_t layer, const LayerSchemes& schemes,
                                        const Scope& scope, const Job& job = {},
                                        const Destination& destination = {}) const;

    /// Builds the export in memory. `onSize` gets the outcome before it is run on the data.
    [[nodiscard]] Outcome evaluate(const Recipe& recipe, const Job& job = {},
                                   const std::function<void(const Outcome&)>& onSize = {}) const;

    /// The file appears only once it has passed ONNX's checker, and has run without giving NaN.
    [[nodiscard]] Outcome exportModel(const Recipe& recipe, const ExportOptions& options,
                                      const Job& job = {}) const;

private:
    struct Contents;

    [[nodiscard]] const Predictor& predictor(const Job& job) const;
    [[nodiscard]] Sensitivity sensitivityOfGguf(const Job& job) const;
    /// Returns `fitted` with the importance of the layer's columns, if the scheme can use that.
    [[nodiscard]] std::shared_ptr<const LayerOverride> withImportance(
        std::shared_ptr<const LayerOverride> fitted, std::size_t layer, const Scheme& weights,
        const Job& job) const;
    /// The plan that the codes of a GGUF model are fitted to. Throws if they cannot be.
    [[nodiscard]] Plan planToFit(const Recipe& recipe, const Job& job) const;
    /// Sets some windows of a GGUF model's text aside for evaluation.
    [[nodiscard]] Workspace withWindowsSplit(
        const std::shared_ptr<const SampleSource>& windows) const;
    [[nodiscard]] Workspace withShapes(const InputShapes& shapes, const Job& job) const;

    /// Adds the float types, or the quantizers of a target that runs every operator on integers.
    void planBetweenLayers(Plan& plan, const Job& job) const;

    Workspace(const std::shared_ptr<const CalibratedModel>& subject,
              std::shared_ptr<const SampleSource> evaluation, const Workspace& like);

    [[nodiscard]] Workspace withDrawnData(const DataSettings& settings, const StateLinks& state,
                                          std::optional<std::size_t> evaluationSamples,
                                          const Job& job) const;

    std::shared_ptr<const Backend> m_backend;
    std::shared_ptr<MemoryBudget> m_memory;
    DataSettings m_settings;
    std::shared_ptr<Contents> m_contents;
    /// Both are null unless `recovered()` has made this workspace.
    std::shared_ptr<const Recovery> m_recovery;
    std::shared_ptr<const Workspace> m_unrecovered;
};

} // namespace quantscope
