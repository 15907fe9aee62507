#pragma once

#include "engine/data/array_file.h"
#include "engine/model/graph.h"

namespace quantscope {

[[nodiscard]] std::string quotedList(std::vector<std::string> names);

/// One reader for each of the model's inputs, in their order. Throws if an input has no array, or
/// one of the wrong type.
[[nodiscard]] std::vector<ArrayReader> openInputArrays(const ArrayFile& file, const Path& path,
                                                       const std::vector<ValueInfo>& inputs);

/// Whether `shape` is what `input` takes, the first `skippedAxes` lengths aside.
[[nodiscard]] bool fitsInput(const Shape& shape, const ValueInfo& input,
                             std::size_t skippedAxes = 0);

/// Throws the message for an array whose shape does not suit its input; `advice` ends it.
[[noreturn]] void refuseShape(const ArrayReader& array, const ValueInfo& input,
                              std::string_view advice);

/// `values`, read from `array`, in the input's type. Throws if they hold NaN or do not fit it.
[[nodiscard]] NamedTensor asInput(const Tensor& values, const ArrayReader& array,
                                  const ValueInfo& input);

/// Throws if a tensor of that shape is too large to be made up for the input, as noise or zeros.
void requireSmallEnoughToMake(const Shape& shape, const ValueInfo& input);

} // namespace quantscope
