#include "engine/base/mapping_guard.h"

#include <sys/mman.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

namespace quantscope {
namespace {

/// The handler may take no lock, so entries are reused and never freed.
struct GuardEntry {
    std::atomic<void*> address; ///< Null while the entry is unused.
    std::atomic<std::size_t> size;
    std::atomic<std::atomic<bool>*> wasCut;
    GuardEntry* next = nullptr;
    GuardEntry* nextUnused = nullptr;
};

std::atomic<GuardEntry*> guardEntries;
GuardEntry* unusedGuardEntries = nullptr;
std::mutex guardMutex;
struct sigaction earlierBusAction;

bool replaceWithZeros(std::uintptr_t fault)
{
    for (const GuardEntry* entry = guardEntries; entry != nullptr; entry = entry->next) {
        void* address = entry->address;
        const std::size_t size = entry->size;
        if (address == nullptr || fault - reinterpret_cast<std::uintptr_t>(address) >= size
            || address != entry->address)
            continue;
        entry->wasCut.load()->store(true);
        return ::mmap(address, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)
            != MAP_FAILED;
    }
    return false;
}

void onBusError(int number, siginfo_t* info, void* context)
{
    const int code = errno;
    const bool isMended = info->si_code == BUS_ADRERR
        && replaceWithZeros(reinterpret_cast<std::uintptr_t>(info->si_addr));
    errno = code;
    if (isMended)
        return;
    if ((earlierBusAction.sa_flags & SA_SIGINFO) != 0) {
        earlierBusAction.sa_sigaction(number, info, context);
        return;
    }
    ::sigaction(number, &earlierBusAction, nullptr);
    ::raise(number);
}

} // namespace

std::shared_ptr<void> guardMapping(void* address, std::size_t size, std::atomic<bool>& wasCut)
{
    std::unique_lock lock(guardMutex);
    if (guardEntries == nullptr) {
        struct sigaction action{};
        action.sa_sigaction = onBusError;
        action.sa_flags = SA_SIGINFO;
        ::sigaction(SIGBUS, &action, &earlierBusAction);
    }
    GuardEntry* entry = unusedGuardEntries;
    if (entry != nullptr)
        unusedGuardEntries = entry->nextUnused;
    else
        guardEntries = entry = new GuardEntry{.next = guardEntries};
    lock.unlock();
    entry->size = size;
    entry->wasCut = &wasCut;
    entry->address = address;
    return {entry, [](GuardEntry* used) {
                const std::scoped_lock returning(guardMutex);
                used->address = nullptr;
                used->nextUnused = unusedGuardEntries;
                unusedGuardEntries = used;
            }};
}

} // namespace quantscope
