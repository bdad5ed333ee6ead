#pragma once

// Left to itself, glibc keeps for each thread the most memory that the thread has ever needed.
namespace squall::gateway {

// From now on, a large buffer goes back to the system as soon as it is freed.
void keep_heap_small();

// So does what lies free among the small ones.
void trim_heap();

}  // namespace squall::gateway
