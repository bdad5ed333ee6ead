#include "process/held_call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <utility>

namespace squall::process {

HeldCall::HeldCall(int listener) : listener_(listener) {
  // Receiving would block if the caller has been killed or interrupted since it woke the loop.
  pollfd state{listener, POLLIN, 0};
  poll(&state, 1, 0);
  answered_ =
      (state.revents & POLLIN) == 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call_) != 0;
}

std::string HeldCall::proc_path(std::string_view name) const {
  return fmt::format("/proc/{}/{}", call_.pid, name);
}

bool HeldCall::is_waiting() const {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_.id) == 0;
}

int HeldCall::memory() const {
  if (!memory_) memory_ = Fd(open(proc_path("mem").c_str(), O_RDWR | O_CLOEXEC));
  return memory_.get();
}

bool HeldCall::read(std::uint64_t from, void* to, std::size_t size) const {
  return pread(memory(), to, size, static_cast<off_t>(from)) == static_cast<ssize_t>(size);
}

bool HeldCall::write(std::uint64_t to, const void* from, std::size_t size) const {
  return pwrite(memory(), from, size, static_cast<off_t>(to)) == static_cast<ssize_t>(size);
}

std::optional<std::string> HeldCall::text_at(std::uint64_t address, std::size_t most_bytes) const {
  std::string text;
  for (std::array<char, 512> piece{}; text.size() < most_bytes;) {
    // A read stops short at the end of what is mapped.
    const auto size =
        pread(memory(), piece.data(), piece.size(), static_cast<off_t>(address + text.size()));
    if (size <= 0) return std::nullopt;
    const std::string_view got(piece.data(), static_cast<std::size_t>(size));
    text += got.substr(0, got.find('\0'));
    if (got.find('\0') != std::string_view::npos) break;
  }
  return text.substr(0, most_bytes);
}

void HeldCall::respond(int error, std::uint32_t flags) {
  if (std::exchange(answered_, true)) return;
  seccomp_notif_resp response{.id = call_.id, .error = -error, .flags = flags};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void HeldCall::let_through() { respond(0, SECCOMP_USER_NOTIF_FLAG_CONTINUE); }

void HeldCall::answer(int error) { respond(error, 0); }

bool HeldCall::answer_with(int fd, bool close_on_exec) {
  seccomp_notif_addfd given{.id = call_.id,
                            .flags = SECCOMP_ADDFD_FLAG_SEND,
                            .srcfd = static_cast<std::uint32_t>(fd),
                            .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  return answered_ = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &given) >= 0;
}

}  // namespace squall::process
