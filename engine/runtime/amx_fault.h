#pragma once

// On CPUs with Intel's AMX, ONNX Runtime 1.21 to 1.24 multiplies 8-bit matrices of some widths
// wrongly. It has no option that turns AMX off.

#include <csignal>
#include <cstdint>
#include <vector>

namespace quantscope {

/// Whether that version of ONNX Runtime, 1.`minorVersion`, has the fault on this machine's CPU.
[[nodiscard]] bool hasAmxFaultHere(std::uint32_t minorVersion);

/// While it lives, Linux refuses the process AMX, because this thread's signal stack is too small
/// for AMX's registers. ONNX Runtime asks once, when its first environment is made, and after a
/// refusal uses its AVX-512 kernels. Nothing is refused once any request has been granted.
class AmxRefusal {
public:
    AmxRefusal();
    ~AmxRefusal();
    AmxRefusal(const AmxRefusal&) = delete;
    AmxRefusal& operator=(const AmxRefusal&) = delete;
    AmxRefusal(AmxRefusal&&) = delete;
    AmxRefusal& operator=(AmxRefusal&&) = delete;

private:
    std::vector<char> m_stack;
    stack_t m_earlier{};
};

} // namespace quantscope
