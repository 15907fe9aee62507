#pragma once

#include "engine/data/array_file.h"
#include "engine/data/class_numbers.h"

namespace quantscope {

/// The labels in the file `spec.labels`: a .npy file, a .npz file or text. Throws unless there are
/// equally many for each of `samples`.
[[nodiscard]] Labels readLabels(const DataSpec& spec, std::size_t samples);

/// The same for samples that are `files` under `spec.path`. Where a text file's rows name files,
/// they are matched by name and not by position.
[[nodiscard]] Labels readLabelsFor(const DataSpec& spec, const std::vector<Path>& files);

/// The labels that an archive holds beside the arrays for `inputs`; none if it has none.
[[nodiscard]] Labels labelsBesideInputs(const ArrayFile& file, const std::vector<ValueInfo>& inputs,
                                        std::size_t samples,
                                        const std::vector<std::string>& classNames);

} // namespace quantscope
