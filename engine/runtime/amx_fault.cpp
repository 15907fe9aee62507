#include "engine/runtime/amx_fault.h"

namespace quantscope {
namespace {

/// AMX's registers alone fill this much, while a signal's frame without them takes under half.
constexpr std::size_t amxRegisterBytes = 8192;

bool cpuHasAmx()
{
#ifdef __x86_64__
    return __builtin_cpu_supports("amx-int8");
#else
    return false;
#endif
}

} // namespace

bool hasAmxFaultHere(std::uint32_t minorVersion)
{
    return minorVersion >= 21 && minorVersion <= 24 && cpuHasAmx();
}

AmxRefusal::AmxRefusal()
    : m_stack(amxRegisterBytes)
{
    const stack_t small{.ss_sp = m_stack.data(), .ss_flags = 0, .ss_size = m_stack.size()};
    if (::sigaltstack(&small, &m_earlier) != 0)
        m_stack.clear();
}

AmxRefusal::~AmxRefusal()
{
    if (!m_stack.empty())
        ::sigaltstack(&m_earlier, nullptr);
}

} // namespace quantscope
