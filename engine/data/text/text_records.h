#pragma once

#include "engine/base/input_file.h"

#include <optional>
#include <string>
#include <vector>

namespace quantscope {

/// One line or row of a text file.
struct TextRecord {
    std::size_t line = 1;
    std::vector<std::string> texts; ///< One text, or a pair.
    std::string label;              ///< A class number or a name; empty if there is none.
};

/// Whether the name ends in .txt, .jsonl, .csv or .tsv.
[[nodiscard]] bool isTextFile(const Path& path);
[[nodiscard]] bool isPlainText(const Path& path);

/// The records that hold any text. Either all have a label or none has. `remarks` gets a sentence
/// for any labels or words that are passed over, and for chats. Throws where it is in doubt which
/// column is the text.
[[nodiscard]] std::vector<TextRecord> readTextRecords(const Path& path, bool wantsLabels,
                                                      std::vector<std::string>& remarks);

} // namespace quantscope
