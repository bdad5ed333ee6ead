#include "gateway/heap.h"

#include <malloc.h>

#include "base/limits.h"

namespace squall::gateway {

// Both are above a read's size, so that relaying makes no system call for memory.
void keep_heap_small() {
  mallopt(M_MMAP_THRESHOLD, 2 * limits::read_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * limits::read_bytes);
}

void trim_heap() { malloc_trim(0); }

}  // namespace squall::gateway
