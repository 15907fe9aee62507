#pragma once

#include "engine/data/class_numbers.h"
#include "engine/data/text/tokenizer.h"
#include "engine/data/text_config.h"

namespace quantscope {

/// The samples that were drawn from a text file.
struct TextSamples {
    struct Sample {
        std::string name;
        Encoding tokens;
    };

    std::size_t count = 0;
    std::function<Sample(std::size_t)> at;
    LabelFacts labelFacts;            ///< Of the whole file.
    std::vector<std::int64_t> labels; ///< One for each sample, or none.
    std::vector<std::string> remarks;
};

/// A plain file's text, or the texts of a table's rows, one after another.
[[nodiscard]] std::string runningTextOf(const Path& path, std::vector<std::string>& remarks);

/// Cuts running text into windows of `context` tokens, the special ones included.
[[nodiscard]] TextSamples windowsOfText(const DataSpec& spec, const Tokenizer& tokenizer,
                                        std::size_t context, const Job& job);

/// Makes a sample of at most `context` tokens of each line or row.
[[nodiscard]] TextSamples recordsOfText(const DataSpec& spec, const Tokenizer& tokenizer,
                                        const TextConfig& config, std::size_t context,
                                        const Job& job);

} // namespace quantscope
