#include "platform/process.h"

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#endif

namespace slicewise::platform {

void use_huge_pages() {
#ifdef __GLIBC__
  constexpr int kReserved = 256 << 20;
  constexpr int kLargestBlock = 32 << 20;
  constexpr std::uintptr_t kHugePage = 2 << 20;
  // The next growth of the heap reserves all of this at once, and large blocks come from it too.
  ::mallopt(M_TOP_PAD, kReserved);
  ::mallopt(M_MMAP_THRESHOLD, kLargestBlock);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kReserved);
  static char* volatile skipped = static_cast<char*>(std::malloc(kHugePage / 4));
  ::mallopt(M_TOP_PAD, kHugePage);
  if (skipped == nullptr) return;
  // What lies before the first huge page is set aside, untouched. The allocator's next header goes in that page.
  const std::size_t gap = -reinterpret_cast<std::uintptr_t>(skipped) % kHugePage;
  ::madvise(skipped + gap, kReserved - kHugePage, MADV_HUGEPAGE);
  skipped = static_cast<char*>(std::realloc(skipped, gap + 1));
#endif
}

}  // namespace slicewise::platform
