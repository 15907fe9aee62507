#pragma once

// The files of an encoder-decoder model, by the names that Optimum gives them.

#include "engine/model/seq2seq.h"

namespace quantscope {

/// Returns the parts in the folder or under its onnx/, with their files unread; none if it holds no
/// such model. Variants such as encoder_model_int8.onnx count only where there is nothing else.
[[nodiscard]] std::vector<ModelPart> partsIn(const Path& folder);

/// Returns the parts of a model to compare with `original`. `path` is a folder, or one file of a
/// variant. A part that the variant lacks is the plain one beside it, or else the original's.
[[nodiscard]] std::vector<ModelPart> partsOfVariant(const Path& path, const Seq2Seq& original);

} // namespace quantscope
