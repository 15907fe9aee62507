#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// A quantized form of the whole model that has been measured.
struct RecipeRun {
    enum class Origin { Hand, Search, File };

    int number = 0; ///< Counts from 1, and never changes.
    std::string name;
    bool isNamed = false; ///< Whether the user has chosen the name.
    Origin origin = Origin::Hand;
    Recipe recipe;
    Path file; ///< For another tool's file, which has no recipe.

    std::string data;    ///< The `dataFingerprint()` of the workspace that it was measured in.
    std::string runtime; ///< Such as "ONNX Runtime 1.24.2 on the CPU"; empty if it is not known.
    std::size_t samples = 0;
    bool isOnPart = false; ///< Whether those are only some of the samples, as in a search.
    FigureValues figures;
    TaskKind task = TaskKind::None;
    std::string headline;
    std::optional<Grade> quality;
    std::vector<std::optional<double>> sqnrByLayer; ///< In dB; empty until it is asked for.

    /// Takes the samples and the figures of quality.
    void adopt(const Comparison& comparison);
    /// Takes its size, and its comparison and speed if it has them.
    void adopt(const Outcome& outcome);
    void adopt(const std::vector<std::optional<Sqnr>>& byLayer);

    /// Whether both are the same recipe or file on the same data and runtime.
    [[nodiscard]] bool isSameAs(const RecipeRun& other) const;

    bool operator==(const RecipeRun&) const = default;
};

/// Every run of one model, in the order of their numbers.
struct RunLog {
    /// Beyond this many, the oldest that the user has not named are dropped.
    static constexpr std::size_t mostRuns = 300;

    std::vector<RecipeRun> runs;
    FigureValues goals; ///< Of the last search.
    int lastNumber = 0; ///< So that the number of a removed run is not given again.

    /// Adds the run, or adds what it knows to the entry that `isSameAs()` it. That entry keeps its
    /// name, and its quality if that is from more samples.
    void record(RecipeRun run);

    /// Null if no run has that number.
    [[nodiscard]] const RecipeRun* find(int number) const;

    /// Puts `run` in place of the one with that number, or removes that one.
    void replace(int number, const std::optional<RecipeRun>& run);

    bool operator==(const RunLog& other) const
    {
        return runs == other.runs && goals == other.goals;
    }
};

/// Such as "int8:channel + uint8, gptq, 2 rules".
[[nodiscard]] std::string describeBriefly(const Recipe& recipe, bool hasData);

/// A run that the user has made by hand, with no figures yet.
[[nodiscard]] RecipeRun runOf(const Workspace& workspace, const Recipe& recipe);

/// Of another tool's file.
[[nodiscard]] RecipeRun runOf(const Workspace& workspace, const Path& file,
                              const FileComparison& compared);

/// The SQNR after each layer in the recipe's export, on a part of the evaluation samples.
[[nodiscard]] std::vector<std::optional<Sqnr>> sqnrByLayer(const Workspace& workspace,
                                                           const Recipe& recipe,
                                                           const Job& job = {});

} // namespace quantscope
