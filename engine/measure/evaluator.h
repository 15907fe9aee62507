#pragma once

#include "engine/data/made_up_inputs.h"
#include "engine/export/origin_map.h"
#include "engine/measure/candidate.h"
#include "engine/measure/deployment.h"
#include "engine/measure/memory_budget.h"
#include "engine/measure/sample_choice.h"
#include "engine/metrics/comparison.h"
#include "engine/metrics/sample_answer.h"
#include "engine/metrics/task_spec.h"

namespace quantscope {

class FloatSession;
class OutputCache;
class Scorecard;

/// Measures quantized forms of a model against the float model, on one set of samples. It is the
/// one place where that is done: exports, recovery, diagnosis and tuning all ask it.
///
/// It is a value. Copies share the float session and its cached outputs, across threads.
class Evaluator {
public:
    /// With any `state`, the feeds are a stream, and each model runs on its own state. Nothing is
    /// loaded until it is needed.
    Evaluator(std::shared_ptr<const Model> model, std::shared_ptr<const SampleSource> samples,
              SharedRuntime runtime, std::shared_ptr<MemoryBudget> memory, StateLinks state = {});

    /// The same model and state, on other samples.
    [[nodiscard]] Evaluator on(std::shared_ptr<const SampleSource> samples) const;

    /// The same, for measuring one candidate after another. Once the float outputs are cached, the
    /// float session stays loaded only if the memory budget has room for it.
    [[nodiscard]] Evaluator forSearch(std::shared_ptr<const SampleSource> samples) const;

    /// The same, on a part of the samples that is small enough to run many times; see
    /// `chooseTrialSamples()`.
    [[nodiscard]] Evaluator forTrials(const Job& job) const;

    /// On the first few feeds or, without samples, on made-up inputs. Throws as `timedInputs()`.
    [[nodiscard]] Evaluator onFewFeeds(const Job& job) const;

    /// The same, for a task that the user has chosen or given names for.
    [[nodiscard]] Evaluator withTask(TaskRequest request) const;

    /// With the float session of `other`, if that is of the same model and runtime.
    [[nodiscard]] Evaluator sharingReferenceWith(const Evaluator& other) const;

    /// Runs the float model now, as far as its outputs can be cached, and not at the first
    /// measurement.
    void fillCache(const Job& job) const;

    /// The float model against itself, which shows what can be judged before anything is quantized.
    /// It fills the cache too.
    [[nodiscard]] Comparison measureBaseline(const Job& job) const;

    [[nodiscard]] const std::shared_ptr<const Model>& model() const { return m_model; }
    [[nodiscard]] const std::shared_ptr<const SampleSource>& samples() const { return m_samples; }
    [[nodiscard]] const SharedRuntime& runtime() const { return m_runtime; }
    [[nodiscard]] const StateLinks& state() const { return m_state; }
    [[nodiscard]] bool isStream() const { return !m_state.empty(); }

    /// With any, the last tokens of each feed are run one at a time; see cached_steps.h.
    [[nodiscard]] const StateLinks& cacheLinks(const Job& job) const;

    /// Loads the float model the first time.
    [[nodiscard]] Session referenceSession(const Job& job) const;

    /// Unloads it again unless the memory budget has room for it, ahead of other heavy work.
    void unloadIfLarge() const;

    /// Builds the plan's export, and loads it as its target would. For a plan that quantizes
    /// nothing it returns the float session.
    [[nodiscard]] Session load(const Candidate& candidate, const Job& job) const;

    /// It is inferred once, from the first feed or else from made-up inputs. Evaluators that `on()`
    /// makes share it.
    [[nodiscard]] const TaskSpec& task(const Job& job) const;

    /// What the float model answers for the first sample, as sentences.
    [[nodiscard]] std::string describeAnswer(const Job& job) const;

    /// The names of the outputs that are compared.
    [[nodiscard]] std::vector<std::string> outputs(const Job& job) const;

    /// Loads the candidate and runs it.
    [[nodiscard]] Comparison measure(const Candidate& candidate, const Job& job) const;

    /// For a model that has been loaded already, in the given way.
    [[nodiscard]] Comparison measure(const Session& candidate, Execution execution,
                                     const Job& job) const;

    /// Returns an output in which the candidate gives NaN or infinity where the float model does
    /// not, if there is one.
    [[nodiscard]] std::optional<std::string> findBrokenOutput(const Session& candidate,
                                                              const Job& job) const;

    /// Compares inner values, by label. `quantized` is run as `exact`, since fusion hides them.
    [[nodiscard]] std::vector<NamedAgreement> compareValues(const GraphFile& quantized,
                                                            const std::vector<ValuePair>& pairs,
                                                            const Job& job) const;

    /// The SQNR after each layer of `source`, in its export `quantized`. It is unset where the
    /// export no longer has that value.
    [[nodiscard]] std::vector<std::optional<Sqnr>> sqnrByLayer(const Model& source,
                                                               const GraphFile& quantized,
                                                               const Job& job) const;

    /// Both models' answers for the worst samples, the worst first, and then for typical ones.
    [[nodiscard]] std::vector<SampleAnswer> answersOf(const Session& candidate,
                                                      const Job& job) const;

    /// These two run on the first feed or, without samples, on made-up inputs. A model with a cache
    /// is timed on one new token, and also on a prompt. They throw if the float model runs on no
    /// inputs that can be made up.
    [[nodiscard]] Latency time(const Session& candidate, const Job& job,
                               bool withPrompt = true) const;
    [[nodiscard]] std::vector<NodeTime> profile(const GraphFile& candidate,
                                                const OriginMap& origins, const Job& job) const;

    struct TimedInputs {
        std::vector<NamedTensor> inputs;
        bool isMadeUp = false;
    };

    [[nodiscard]] TimedInputs timedInputs(const Job& job, Phase phase = Phase::NextToken) const;

private:
    struct Inference;
    /// Gives a candidate's outputs for the feed at that place, in the order of `outputs()`.
    using Runner = std::function<std::vector<Tensor>(std::size_t, const Feed&)>;
    using Work = std::function<std::function<void()>(std::size_t, const Feed&)>;

    /// Runs the session on one feed after another, as it would be run in use.
    [[nodiscard]] Runner runnerOf(const Session& session, const Job& job) const;

    /// Ends a use of the float session. A search keeps it only if it is needed or the budget has
    /// room.
    void returnToBudget() const;

    /// Without a candidate, it scores the float model against itself. `cached`, if given, gets the
    /// tokens that went through a decoder's cache.
    void score(const Runner& candidate, Scorecard& total, const Job& job,
               Scorecard* cached = nullptr) const;

    /// As `forEachFeed()`, but the feeds of a stream are worked on one after another.
    void forEach(const std::string& stage, const Job& job, const Work& work) const;

    std::shared_ptr<const Model> m_model;
    std::shared_ptr<const SampleSource> m_samples;
    SharedRuntime m_runtime;
    std::shared_ptr<MemoryBudget> m_memory;
    StateLinks m_state;
    bool m_isForSearch = false;
    std::shared_ptr<FloatSession> m_reference;
    std::shared_ptr<Inference> m_inference;
    std::shared_ptr<OutputCache> m_cache;
    std::shared_ptr<MemoryBudget::Share> m_shareOfSamples; ///< Set for trials.
};

} // namespace quantscope
