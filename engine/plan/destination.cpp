#include "engine/plan/destination.h"

#include "engine/base/choice.h"

namespace quantscope {
namespace {

using Names = std::array<std::string_view, 3>;

constexpr Names targetNames{"ort", "tensorrt", "onnx"};
constexpr Names targetTitles{"ONNX Runtime", "TensorRT", "Standard ONNX"};
constexpr Names formNames{"qdq", "qoperator", "nbits"};
constexpr Names formTitles{"QuantizeLinear and DequantizeLinear", "QLinear and Integer operators",
                           "MatMulNBits"};
constexpr Names cpuNames{"this", "any", "vnni"};

} // namespace

Target parseTarget(std::string_view name)
{
    return parseChoice<Target>(name, targetNames, "target");
}

std::string_view nameOf(Target target)
{
    return targetNames.at(static_cast<std::size_t>(target));
}

Form parseForm(std::string_view name)
{
    return parseChoice<Form>(name, formNames, "form");
}

std::string_view nameOf(Form form)
{
    return formNames.at(static_cast<std::size_t>(form));
}

TargetCpu parseTargetCpu(std::string_view name)
{
    return parseChoice<TargetCpu>(name, cpuNames, "target CPU");
}

std::string_view nameOf(TargetCpu cpu)
{
    return cpuNames.at(static_cast<std::size_t>(cpu));
}

std::string_view titleOf(Target target)
{
    return targetTitles.at(static_cast<std::size_t>(target));
}

std::string_view titleOf(Form form)
{
    return formTitles.at(static_cast<std::size_t>(form));
}

} // namespace quantscope
