#include "engine/runtime/ort_values.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

Tensor adoptTexts(const Ort::Value& value, Shape shape)
{
    std::vector<std::string> texts(elementCount(shape));
    for (std::size_t i = 0; i < texts.size(); ++i)
        texts[i] = value.GetStringTensorElement(i);
    return Tensor::ofTexts(std::move(shape), std::move(texts));
}

Tensor adoptSequence(const Ort::Value& sequence)
{
    std::vector<Tensor> parts;
    bool areMaps = true;
    for (int i = 0; std::cmp_less(i, sequence.GetCount()); ++i) {
        Ort::Value element = sequence.GetValue(i, Ort::AllocatorWithDefaultOptions());
        areMaps = areMaps && !element.IsTensor();
        const Tensor part = adopt(std::move(element));
        parts.push_back(part.reshaped({static_cast<std::int64_t>(part.size())}));
    }
    if (parts.empty())
        return Tensor::allocate(DType::Float32, {0});
    const Tensor all = concatenate(parts, 0);
    const bool isTable = areMaps && all.size() == parts.size() * parts.front().size();
    return isTable ? all.reshaped({std::ssize(parts), parts.front().shape().front()}) : all;
}

} // namespace

Ort::Value borrow(const Tensor& tensor)
{
    const auto type = static_cast<ONNXTensorElementDataType>(tensor.dtype());
    if (tensor.dtype() == DType::String) {
        Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(),
                                                    tensor.shape().data(), tensor.rank(), type);
        for (std::size_t i = 0; i < tensor.size(); ++i)
            value.FillStringTensorElement(tensor.texts()[i].c_str(), i);
        return value;
    }
    static const Ort::MemoryInfo memory =
        Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    return Ort::Value::CreateTensor(memory, const_cast<std::byte*>(tensor.bytes().data()),
                                    tensor.byteSize(), tensor.shape().data(), tensor.rank(), type);
}

Tensor adopt(Ort::Value value)
{
    if (!value.IsTensor()) {
        return value.GetTypeInfo().GetONNXType() == ONNX_TYPE_MAP
            ? adopt(value.GetValue(1, Ort::AllocatorWithDefaultOptions()))
            : adoptSequence(value);
    }
    const auto owner = std::make_shared<Ort::Value>(std::move(value));
    const Ort::TensorTypeAndShapeInfo info = owner->GetTensorTypeAndShapeInfo();
    const auto type = static_cast<DType>(info.GetElementType());
    return type == DType::String
        ? adoptTexts(*owner, info.GetShape())
        : Tensor::view(type, info.GetShape(), owner->GetTensorMutableRawData(), owner);
}

DType elementTypeOf(const Ort::TypeInfo& type)
{
    if (type.GetONNXType() == ONNX_TYPE_TENSOR)
        return static_cast<DType>(type.GetTensorTypeAndShapeInfo().GetElementType());
    DType inner = DType::Undefined;
    if (type.GetONNXType() == ONNX_TYPE_SEQUENCE)
        inner = elementTypeOf(type.GetSequenceTypeInfo().GetSequenceElementType());
    else if (type.GetONNXType() == ONNX_TYPE_MAP)
        inner = elementTypeOf(type.GetMapTypeInfo().GetMapValueType());
    return isConvertible(inner) ? inner : DType::Undefined;
}

} // namespace quantscope
