#include "engine/metrics/non_finite.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

bool holdsNonFinite(const Tensor& tensor)
{
    if (!isFloating(tensor.dtype()) || !isConvertible(tensor.dtype()))
        return false;
    const auto isFinite = [](double value) { return std::isfinite(value); };
    return tensor.dtype() == DType::Float32
        ? !std::ranges::all_of(tensor.values<float>(), isFinite)
        : !std::ranges::all_of(toVector<double>(tensor), isFinite);
}

bool addsNonFinite(const Tensor& expected, const Tensor& actual)
{
    if (!holdsNonFinite(actual))
        return false;
    if (expected.shape() != actual.shape())
        return !holdsNonFinite(expected);
    return !std::ranges::equal(toVector<double>(expected), toVector<double>(actual),
                               [](double before, double after) {
                                   return std::isfinite(after) || std::isnan(before)
                                       || (std::isinf(before) && std::isinf(after));
                               });
}

} // namespace quantscope
