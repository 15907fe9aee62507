#pragma once

#include "engine/evaluate/audit.h"
#include "engine/evaluate/comparison.h"
#include "engine/evaluate/deployment.h"
#include "engine/evaluate/layer_analysis.h"
#include "engine/evaluate/magnitudes.h"
#include "engine/improve/recovery_note.h"
#include "engine/plan/plan.h"

namespace quantscope {

struct DataSettings {
    Path calibration;
    std::optional<std::size_t> samples; ///< Only the first so many of `calibration`.
    Path evaluation;                    ///< Empty: evaluate on the calibration samples.
    Path labels;                        ///< For whichever set is evaluated on.

    Preprocessing preprocessing; ///< For whichever set is pictures.
    StateLinks state; ///< With any, the feeds are a stream, and each model runs on its own state.

    bool operator==(const DataSettings&) const = default;
};

/// What a recipe makes of a model.
struct Outcome {
    std::uint64_t inputBytes = 0;
    std::uint64_t outputBytes = 0;
    Plan plan;
    std::optional<Comparison> comparison; ///< Unset where the result was not run.

    /// Of a verified export for ONNX Runtime. Without data there is no latency.
    std::optional<std::vector<LayerKernel>> kernels;
    std::optional<Latency> latency;

    std::vector<RecoveryNote> recovery; ///< By layer, and then by step.

    /// The plan's, and those about size, speed and results that are not finite.
    [[nodiscard]] std::vector<std::string> warnings() const;
};

struct ExportOptions {
    Path output;
    bool verify = true; ///< Load the written file and, with data, run it against the float model.
    std::vector<Path> otherInputs; ///< Files besides the model and data that must not be replaced.
};

/// ONNX Runtime's optimizations say nothing of other runtimes, and break some of their graphs.
[[nodiscard]] Execution executionOf(const Plan& plan);

/// Another file, run against the workspace's model.
struct FileComparison {
    std::shared_ptr<const Audit> audit;
    Comparison outputs; ///< This and `layers` are empty without data.
    std::vector<NamedAgreement> layers;

    /// The SQNR after each of the model's layers, in their order; empty without data.
    ChannelSeries sqnrByLayer;
};

/// A model with its data and device: everything that the window and the command line both do.
///
/// It is a value. Copies are cheap and share what has been computed, such as the calibration, and
/// any number of threads may use them at once.
class Workspace {
public:
    [[nodiscard]] static Workspace open(const Path& path, std::shared_ptr<const Backend> backend,
                                        const Job& job = {});
    Workspace(std::shared_ptr<const Model> model, std::shared_ptr<const Backend> backend);

    /// Checks the data against the model's inputs. Calibration waits until something needs it.
    [[nodiscard]] Workspace withData(const DataSettings& settings, const Job& job = {}) const;
    [[nodiscard]] Workspace withBackend(std::shared_ptr<const Backend> backend) const;

    /// With other samples than its settings name, such as a part of those.
    [[nodiscard]] Workspace withSamples(std::shared_ptr<const SampleSource> calibration,
                                        std::shared_ptr<const SampleSource> evaluation) const;

    /// Remembers settings whose files cannot be opened. It has data only once it is given a
    /// calibration, and never evaluates.
    [[nodiscard]] Workspace withMissingData(const DataSettings& settings) const;

    /// With a calibration that was made earlier, for this model and data.
    [[nodiscard]] Workspace withCalibration(Calibration calibration) const;

    [[nodiscard]] const Model& model() const { return *m_model; }
    [[nodiscard]] const Backend& backend() const { return *m_backend; }
    [[nodiscard]] bool hasData() const { return m_data != nullptr || m_isCalibrated; }
    [[nodiscard]] bool canEvaluate() const { return m_data != nullptr; }

    /// `Model::fingerprint()`, as it was the first time.
    [[nodiscard]] std::string fingerprint(const Job& job = {}) const;

    /// Of the first weight of the layer at that place.
    [[nodiscard]] Magnitudes weightMagnitudes(std::size_t layer) const;

    /// Empty without data.
    [[nodiscard]] DataSettings dataSettings() const;
    [[nodiscard]] std::size_t calibrationSamples() const;
    [[nodiscard]] std::size_t evaluationSamples() const;

    /// Null unless `canEvaluate()`.
    [[nodiscard]] std::shared_ptr<const SampleSource> calibrationSource() const;
    [[nodiscard]] std::shared_ptr<const SampleSource> evaluationSource() const;

    /// Whether either set is noise.
    [[nodiscard]] bool hasRandomData() const;

    /// Sentences that belong beside every figure from the data.
    [[nodiscard]] std::vector<std::string> dataWarnings() const;

    /// The files of the model and the data.
    [[nodiscard]] std::vector<Path> inputPaths() const;

    /// Runs the model the first time. Null without data.
    const Calibration* calibration(const Job& job = {}) const; // NOLINT(modernize-use-nodiscard)

    /// This workspace after the recipe's steps of recovery; itself if there are none. Its model is
    /// the rewritten float model. Its plans and analyses give a layer the fitted codes and bias
    /// whenever they ask for the weight scheme that the recipe gives it. What has been worked out
    /// is kept, so a second call is quick.
    ///
    /// Under the recipe, each layer also makes up for the errors of those before it. A plan that
    /// departs from the recipe gives the layers behind that place fits that stand alone, and gain
    /// less; the first such plan takes the time to make them.
    [[nodiscard]] Workspace recovered(const Recipe& recipe, const Job& job = {}) const;

    /// What `recovered()` has done to make this workspace.
    [[nodiscard]] std::vector<RecoveryNote> recoveryNotes() const;

    /// Why `recovered()` would refuse these steps, as sentences.
    [[nodiscard]] std::optional<std::string> whyNoRecovery(RecoverySteps steps) const;

    /// For `model()` as it is: the recipe's steps of recovery are for `recovered()`, which
    /// `forecast()`, `evaluate()` and `exportModel()` call by themselves.
    [[nodiscard]] Plan plan(const Recipe& recipe, const Job& job = {}) const;

    /// `schemes` holds one entry per layer.
    [[nodiscard]] Plan plan(const std::vector<LayerSchemes>& schemes,
                            const Destination& destination, const Job& job = {}) const;

    /// Of the layer at that place in the model's list.
    [[nodiscard]] LayerAnalysis analyze(std::size_t layer, const LayerSchemes& schemes,
                                        const Scope& scope, const Job& job = {},
                                        const Destination& destination = {}) const;

    /// The plan and the size. The model is run only if it has yet to be calibrated.
    [[nodiscard]] Outcome forecast(const Recipe& recipe, const Job& job = {}) const;

    /// Builds the export in memory. `onSize` gets the outcome before it is run on the data.
    [[nodiscard]] Outcome evaluate(const Recipe& recipe, const Job& job = {},
                                   const std::function<void(const Outcome&)>& onSize = {}) const;

    /// The file appears only once it has passed ONNX's checker, and has run where there is data.
    [[nodiscard]] Outcome exportModel(const Recipe& recipe, const ExportOptions& options,
                                      const Job& job = {}) const;

    /// Any tool may have made the file.
    [[nodiscard]] FileComparison compareWith(const Path& quantized, const Job& job = {}) const;

    /// What the audited file has made of that layer's weight and input.
    [[nodiscard]] LayerAnalysis analyze(std::size_t layer, const Audit& audit, Detail detail,
                                        const Job& job = {}) const;

private:
    struct Data;
    struct Cache;
    struct Recovered;
    struct RecoveryCache;

    [[nodiscard]] Workspace rewritten(RecoveryStep step, const Recipe& recipe,
                                      std::vector<RecoveryNote>& notes, const Job& job) const;
    void fit(const Recipe& recipe, Recovered& recovered, const Job& job) const;
    [[nodiscard]] Overrides overridesFor(const std::vector<LayerSchemes>& schemes,
                                         const Job& job) const;
    [[nodiscard]] const Overrides& fittedApart(const Job& job) const;

    [[nodiscard]] GraphFile build(const Recipe& recipe, Outcome& outcome, const Job& job,
                                  const std::function<Tensor(const Tensor&)>& keep) const;
    [[nodiscard]] bool streams() const;

    /// For the plan's export, which `deliverable` loads, or for what stands in for it.
    [[nodiscard]] Session sessionFor(const Plan& plan,
                                     const std::function<Session(Execution)>& deliverable,
                                     const Job& job) const;

    /// `source` has built the file.
    void verify(const Workspace& source, const Path& written, Outcome& outcome,
                const Job& job) const;
    [[nodiscard]] Session floatSession(const Job& job) const;

    std::shared_ptr<const Model> m_model;
    std::shared_ptr<const Backend> m_backend;
    std::shared_ptr<const Data> m_data;
    std::shared_ptr<Cache> m_cache;
    std::shared_ptr<RecoveryCache> m_recoveryCache;
    std::shared_ptr<const Recovered> m_recovered; ///< Null unless `recovered()` has made it.
    DataSettings m_settings;
    bool m_isCalibrated = false; ///< From the start, whether or not there are samples.
};

} // namespace quantscope
