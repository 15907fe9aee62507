#include "engine/data/input_matching.h"

#include "engine/base/error.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

std::string inputNames(const std::vector<ValueInfo>& inputs)
{
    std::vector<std::string> names(inputs.size());
    std::ranges::transform(inputs, names.begin(), &ValueInfo::name);
    return quotedList(std::move(names));
}

/// Pixels saved as integers would pass for floats and calibrate the model on the wrong scale.
void requireSameKind(const ArrayReader& array, const ValueInfo& input)
{
    const bool takesText = input.dtype == DType::String;
    if (!isConvertible(input.dtype) && !takesText)
        throw badInput("The model's input ", inQuotes(input.name),
                       " is not a tensor of numbers or text, so no array can feed it.");
    if (isFloating(array.dtype()) != isFloating(input.dtype)
        || (array.dtype() == DType::String) != takesText) {
        throw badInput(array.subject(), " has the type ", nameOf(array.dtype()),
                       ", but the model's input ", inQuotes(input.name), " takes ",
                       nameOf(input.dtype), ". Save the values as the model receives them.");
    }
}

/// Whether the array is channels-last and the input channels-first, or the other way round.
bool fitsWithChannelsMoved(const Shape& shape, const ValueInfo& input)
{
    if (shape.size() < 3)
        return false;
    Shape first = shape;
    Shape last = shape;
    std::rotate(first.begin() + 1, first.end() - 1, first.end());
    std::rotate(last.begin() + 1, last.begin() + 2, last.end());
    return !fitsInput(shape, input, 1) && (fitsInput(first, input, 1) || fitsInput(last, input, 1));
}

} // namespace

std::string quotedList(std::vector<std::string> names)
{
    std::ranges::transform(names, names.begin(), inQuotes);
    return listOf(names);
}

std::vector<ArrayReader> openInputArrays(const ArrayFile& file, const Path& path,
                                         const std::vector<ValueInfo>& inputs)
{
    if (!file.isArchive() && inputs.size() > 1) {
        throw badInput(shown(path), " holds one array, but the model has the inputs ",
                       inputNames(inputs), ". Use a .npz file with an array named after each.");
    }
    std::vector<ArrayReader> arrays;
    for (const ValueInfo& input : inputs) {
        if (file.isArchive() && !file.contains(input.name)) {
            throw badInput(shown(path), " has no array named after the model's input ",
                           inQuotes(input.name), ". It holds ", quotedList(file.names()), '.');
        }
        arrays.push_back(file.open(input.name));
        requireSameKind(arrays.back(), input);
    }
    return arrays;
}

bool fitsInput(const Shape& shape, const ValueInfo& input, std::size_t skippedAxes)
{
    if (!input.shape)
        return true;
    const Shape& wanted = *input.shape;
    if (shape.size() != wanted.size())
        return false;
    for (std::size_t axis = skippedAxes; axis < shape.size(); ++axis) {
        if (wanted[axis] != ValueInfo::anyLength && wanted[axis] != shape[axis])
            return false;
    }
    return true;
}

void refuseShape(const ArrayReader& array, const ValueInfo& input, std::string_view advice)
{
    throw badInput(array.subject(), " has the shape ", toString(array.shape()),
                   ", but the model's input ", inQuotes(input.name), " takes ", describeType(input),
                   ". ",
                   fitsWithChannelsMoved(array.shape(), input)
                       ? "Its channels are on another axis than the model's: transpose it."
                       : advice);
}

NamedTensor asInput(const Tensor& values, const ArrayReader& array, const ValueInfo& input)
{
    if (values.dtype() == DType::String)
        return {input.name, values};
    if (isFloating(values.dtype())) {
        const Tensor floats = convert(values, DType::Float32);
        if (std::ranges::count_if(floats.values<float>(),
                                  [](float value) { return std::isnan(value); })
            > 0)
            throw badInput(array.subject(), " holds NaN. Remove or repair those samples.");
    }
    if (values.dtype() == DType::Float64 && input.dtype != DType::Float64
        && std::ranges::any_of(values.values<double>(), [](double value) {
               return std::isfinite(value) && std::abs(value) > FLT_MAX;
           }))
        throw badInput(array.subject(), " holds numbers that are too large for ",
                       nameOf(input.dtype), ". Remove or repair those samples.");
    return {input.name, about(array.subject(), [&] { return convert(values, input.dtype); })};
}

void requireSmallEnoughToMake(const Shape& shape, const ValueInfo& input)
{
    if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) > mostValuesAtOnce)
        throw badInput("The model's input ", inQuotes(input.name), " would have the shape ",
                       toString(shape), ", and the limit for an input that is made up is ",
                       mostValuesAtOnce, " values. Give real data for it.");
}

} // namespace quantscope
