#pragma once

#include "engine/gguf/gguf_file.h"

#include <functional>
#include <iosfwd>

namespace quantscope {

/// By name: the tensors that get another type than they have.
using GgufTypes = std::map<std::string, Format>;

/// Writes one file with all of the source's tensors and metadata. `encode` is asked for the blocks
/// of one of `types` after another, by name.
void writeGguf(const GgufFile& source, const GgufTypes& types,
               const std::function<Tensor(const std::string&)>& encode, std::ostream& stream);

/// The bytes that it writes before the tensors, whatever their types.
[[nodiscard]] std::uint64_t ggufHeaderBytes(const GgufFile& source);

/// The room that a tensor of so many bytes takes in it.
[[nodiscard]] std::uint64_t paddedInGguf(std::uint64_t bytes);

/// Writes an importance matrix as llama-imatrix does. Each tensor is float32, with a row for each
/// matrix of the weight of its name.
void writeImatrix(const std::vector<NamedTensor>& importance, const std::string& dataset,
                  std::size_t windows, std::size_t context, std::ostream& stream);

} // namespace quantscope
