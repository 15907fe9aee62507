#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace quantscope {

/// Reading a mapped page of a file that has since been cut short raises SIGBUS. For as long as the
/// result lives, a read in this mapping gives zeros instead, and sets `wasCut`, which must outlive
/// the result. Any other SIGBUS goes to the handler that the process had before.
[[nodiscard]] std::shared_ptr<void> guardMapping(void* address, std::size_t size,
                                                 std::atomic<bool>& wasCut);

} // namespace quantscope
