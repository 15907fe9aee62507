#pragma once

// What the copies of a Workspace share. Only its own sources include this.

#include "engine/measure/evaluator.h"
#include "engine/recover/recovery.h"
#include "engine/sensitivity/predictor.h"
#include "engine/workspace/workspace.h"

#include <mutex>

namespace quantscope {

/// What was found when the data was opened. It holds for any part of the samples too.
struct DataFacts {
    TaskRequest task;
    StateLinks state; ///< Those of the settings, and those that the data shows.
    bool isEvaluationSeen = false;
    std::vector<std::string> remarks;
    std::shared_ptr<const SampleSource> unsplit; ///< Set by `withWindowsSplit()`.
};

/// Filled when it is first needed.
struct PredictorSlot {
    std::timed_mutex measuring;
    std::optional<Predictor> predictor;
    bool wasGiven = false;
};

/// What depends on the model and the data alone: every back end gives the same.
struct Workspace::Contents {
    Contents(const std::shared_ptr<const CalibratedModel>& calibrated,
             std::shared_ptr<const SampleSource> evaluation,
             const std::shared_ptr<MemoryBudget>& memory, DataFacts found)
        : subject(calibrated)
        , facts(std::move(found))
        , evaluator(Evaluator(calibrated->model(), std::move(evaluation), calibrated->runtime(),
                              memory, facts.state)
                        .withTask(facts.task))
        , recoverer(calibrated, memory, facts.state)
    {
    }

    std::shared_ptr<const CalibratedModel> subject;
    DataFacts facts;
    Evaluator evaluator;
    Recoverer recoverer;

    std::shared_ptr<PredictorSlot> slot = std::make_shared<PredictorSlot>();
    /// Of the latest model that recovery has rewritten.
    std::pair<std::weak_ptr<const CalibratedModel>, std::shared_ptr<PredictorSlot>> rewritten;

    std::timed_mutex measuringAll;
    std::optional<FloatTypes> safeTypes;
    std::shared_ptr<const GraphFacts> graphFacts;

    std::timed_mutex fixingShapes;
    /// The latest, with what was asked for: the shapes, and whether all others must be fixed too.
    std::optional<Workspace> withFixedShapes;
    std::pair<InputShapes, bool> askedShapes;

    std::once_flag splitting;
    std::optional<Workspace> withSamplesHeldOut;

    std::mutex lookingUp;
    std::map<std::pair<std::size_t, std::string>, LayerAnalysis> figures;
    std::map<std::size_t, Magnitudes> magnitudes;

    std::mutex hashing;
    std::optional<std::string> fingerprint;
    std::mutex hashingData;
    std::string dataFingerprint;
};

} // namespace quantscope
