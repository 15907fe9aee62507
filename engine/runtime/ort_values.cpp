#include "engine/runtime/ort_values.h"

#include "engine/tensor/tensor_ops.h"

#include <utility>

namespace quantscope {

namespace {

ONNXType kindOfValue(const OrtLibrary& ort, const OrtValue* value)
{
    return ort.get<ONNXType>(&OrtApi::GetValueType, value);
}

DType typeOfTensor(const OrtLibrary& ort, const OrtTensorTypeAndShapeInfo* info)
{
    return static_cast<DType>(
        ort.get<ONNXTensorElementDataType>(&OrtApi::GetTensorElementType, info));
}

Owned<OrtValue> partOf(const OrtLibrary& ort, const OrtValue* value, int index)
{
    return ort.make(&OrtApi::ReleaseValue, &OrtApi::GetValue, value, index, ort.allocator());
}

Tensor adoptTexts(const OrtLibrary& ort, const OrtValue* value, Shape shape)
{
    std::vector<std::string> texts(elementCount(shape));
    for (std::size_t i = 0; i < texts.size(); ++i) {
        texts[i].resize(ort.get<std::size_t>(&OrtApi::GetStringTensorElementLength, value, i));
        ort.call(&OrtApi::GetStringTensorElement, value, texts[i].size(), i, texts[i].data());
    }
    return Tensor::ofTexts(std::move(shape), std::move(texts));
}

Tensor adoptSequence(const OrtLibrary& ort, const OrtValue* sequence)
{
    const auto count = ort.get<std::size_t>(&OrtApi::GetValueCount, sequence);
    std::vector<Tensor> parts;
    bool areMaps = true;
    for (int i = 0; std::cmp_less(i, count); ++i) {
        Owned<OrtValue> element = partOf(ort, sequence, i);
        areMaps = areMaps && kindOfValue(ort, element.get()) != ONNX_TYPE_TENSOR;
        const Tensor part = adopt(ort, std::move(element));
        parts.push_back(part.reshaped({static_cast<std::int64_t>(part.size())}));
    }
    if (parts.empty())
        return Tensor::allocate(DType::Float32, {0});
    const Tensor all = concatenate(parts, 0);
    const bool isTable = areMaps && all.size() == parts.size() * parts.front().size();
    return isTable ? all.reshaped({std::ssize(parts), parts.front().shape().front()}) : all;
}

} // namespace

Owned<OrtValue> borrow(const OrtLibrary& ort, const Tensor& tensor)
{
    const auto type = static_cast<ONNXTensorElementDataType>(tensor.dtype());
    if (tensor.dtype() == DType::String) {
        Owned<OrtValue> value =
            ort.make(&OrtApi::ReleaseValue, &OrtApi::CreateTensorAsOrtValue, ort.allocator(),
                     tensor.shape().data(), tensor.rank(), type);
        for (std::size_t i = 0; i < tensor.size(); ++i)
            ort.call(&OrtApi::FillStringTensorElement, value.get(), tensor.texts()[i].c_str(), i);
        return value;
    }
    return ort.make(&OrtApi::ReleaseValue, &OrtApi::CreateTensorWithDataAsOrtValue,
                    ort.get<const OrtMemoryInfo*>(&OrtApi::AllocatorGetInfo, ort.allocator()),
                    const_cast<std::byte*>(tensor.bytes().data()), tensor.byteSize(),
                    tensor.shape().data(), tensor.rank(), type);
}

Tensor adopt(const OrtLibrary& ort, Owned<OrtValue> value)
{
    if (const ONNXType kind = kindOfValue(ort, value.get()); kind != ONNX_TYPE_TENSOR)
        return kind == ONNX_TYPE_MAP ? adopt(ort, partOf(ort, value.get(), 1))
                                     : adoptSequence(ort, value.get());
    const std::shared_ptr<OrtValue> owner = std::move(value);
    const auto info = ort.make(&OrtApi::ReleaseTensorTypeAndShapeInfo,
                               &OrtApi::GetTensorTypeAndShape, owner.get());
    Shape shape(ort.get<std::size_t>(&OrtApi::GetDimensionsCount, info.get()));
    ort.call(&OrtApi::GetDimensions, info.get(), shape.data(), shape.size());
    const DType type = typeOfTensor(ort, info.get());
    return type == DType::String
        ? adoptTexts(ort, owner.get(), shape)
        : Tensor::view(type, shape, ort.get<void*>(&OrtApi::GetTensorMutableData, owner.get()),
                       owner);
}

DType elementTypeOf(const OrtLibrary& ort, const OrtTypeInfo* type)
{
    const auto kind = ort.get<ONNXType>(&OrtApi::GetOnnxTypeFromTypeInfo, type);
    if (kind == ONNX_TYPE_TENSOR)
        return typeOfTensor(
            ort,
            ort.get<const OrtTensorTypeAndShapeInfo*>(&OrtApi::CastTypeInfoToTensorInfo, type));
    if (kind != ONNX_TYPE_SEQUENCE && kind != ONNX_TYPE_MAP)
        return DType::Undefined;
    const Owned<OrtTypeInfo> part = kind == ONNX_TYPE_SEQUENCE
        ? ort.make(
              &OrtApi::ReleaseTypeInfo, &OrtApi::GetSequenceElementType,
              ort.get<const OrtSequenceTypeInfo*>(&OrtApi::CastTypeInfoToSequenceTypeInfo, type))
        : ort.make(&OrtApi::ReleaseTypeInfo, &OrtApi::GetMapValueType,
                   ort.get<const OrtMapTypeInfo*>(&OrtApi::CastTypeInfoToMapTypeInfo, type));
    const DType inner = elementTypeOf(ort, part.get());
    return isConvertible(inner) ? inner : DType::Undefined;
}

} // namespace quantscope
