#include "preload/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>

// Finds the shared clock, and adds what squall has skipped to each reading of the time.
namespace squall::preload {

SharedClock* shared = nullptr;

namespace {

[[gnu::constructor]] void map_shared_clock() {
  const int earlier_error = errno;
  Dl_info library{};
  std::array<char, PATH_MAX> path{};
  if (dladdr(static_cast<void*>(&shared), &library) == 0 ||
      std::strlen(library.dli_fname) + std::strlen(clock_file) >= path.size())
    return;
  std::strncpy(path.data(), library.dli_fname, path.size() - 1);
  char* slash = std::strrchr(path.data(), '/');
  if (slash != nullptr) std::memcpy(slash + 1, clock_file, std::strlen(clock_file) + 1);
  if (const int file = open(path.data(), O_RDWR | O_CLOEXEC); file >= 0) {
    void* memory = mmap(nullptr, sizeof(SharedClock), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory != MAP_FAILED) shared = static_cast<SharedClock*>(memory);
    close(file);
  }
  if (shared != nullptr) watch_python();
  errno = earlier_error;
}

}  // namespace

bool moves(clockid_t clock) {
  return shared != nullptr && clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID &&
         clock != CLOCK_THREAD_CPUTIME_ID;
}

Nanoseconds real_time(clockid_t clock) {
  timespec now{};
  ORIGINAL(clock_gettime)(clock, &now);
  return nanoseconds(now);
}

extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const int result = ORIGINAL(clock_gettime)(clock, now);
  if (result == 0 && moves(clock)) *now = as_timespec(nanoseconds(*now) + shared->skipped);
  return result;
}

// The C library declares that `now` is never null, and yet allows that.
extern "C" int moved_gettimeofday(timeval* now, void* zone) __asm__("gettimeofday");
extern "C" int moved_gettimeofday(timeval* now, void* zone) {
  const int result = ORIGINAL(gettimeofday)(now, zone);
  if (result != 0 || now == nullptr || shared == nullptr) return result;
  const auto moved = as_timespec(agent_time(CLOCK_REALTIME));
  *now = {moved.tv_sec, moved.tv_nsec / 1000};
  return 0;
}

extern "C" time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != nullptr) *copy = now.tv_sec;
  return now.tv_sec;
}

extern "C" int timespec_get(timespec* now, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, now) == 0 ? base : 0;
}

}  // namespace squall::preload
