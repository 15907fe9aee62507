#pragma once

// What must hold of each parser of our own, whatever bytes it is given: it returns, or it throws
// Error. libFuzzer and the seeded test both call this.

#include "engine/base/error.h"
#include "engine/data/array_file.h"
#include "engine/data/label_table.h"
#include "engine/model/safetensors_header.h"
#include "engine/plan/recipe_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <stdexcept>

namespace quantscope::fuzz {

struct Parser {
    const char* name;
    void (*run)(std::string_view bytes);
};

inline void readArrays(std::string_view bytes)
{
    static const Path path = concat("/proc/self/fd/", ::memfd_create("arrays", 0));
    std::ofstream(path, std::ios::binary) << bytes;
    const ArrayFile file(path);
    for (const std::string& name : file.names()) {
        ArrayReader array = file.open(name);
        // A small archive may rightly hold a huge array, which is never read whole.
        if (elementCount(array.shape()) < 1'000'000)
            std::ignore = array.readAll();
    }
}

inline void readScheme(std::string_view bytes)
{
    const Scheme scheme = parseScheme(bytes, Role::Weight);
    if (parseScheme(toString(scheme, Role::Activation), Role::Activation) != scheme)
        throw std::logic_error("a scheme does not read back as it was written");
}

inline void readRecipe(std::string_view bytes)
{
    const Recipe recipe = parseRecipe(bytes);
    if (parseRecipe(toJson(recipe)) != recipe)
        throw std::logic_error("a recipe does not read back as it was written");
}

inline void readLabelText(std::string_view bytes)
{
    const LabelTable table = parseLabelTable(bytes);
    for (const CsvRow& row : table.rows) {
        if (cellOf(row.cells, table.classColumn).empty())
            throw std::logic_error("a label is empty");
    }
}

inline void readSafetensors(std::string_view bytes)
{
    for (const SafetensorsEntry& entry : parseSafetensorsHeader(bytes)) {
        if (entry.offset + storageBytes(entry.dtype, elementCount(entry.shape)) > bytes.size())
            throw std::logic_error("a tensor lies outside its file");
    }
}

constexpr std::array parsers{Parser{"safetensors", readSafetensors}, Parser{"arrays", readArrays},
                             Parser{"scheme", readScheme}, Parser{"recipe", readRecipe},
                             Parser{"labels", readLabelText}};

/// Returns whether the parser took the bytes.
inline bool accepts(const Parser& parser, std::string_view bytes)
{
    try {
        parser.run(bytes);
        return true;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return false;
    }
}

} // namespace quantscope::fuzz
