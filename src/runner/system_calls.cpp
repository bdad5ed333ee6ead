#include "runner/system_calls.h"

#include <poll.h>
#include <sys/syscall.h>

#include "process/file_calls.h"

namespace squall::runner {

void SystemCalls::apply_to(process::Spec& spec) {
  if ((!on_socket && !on_exec && !on_file) || process::why_calls_cannot_be_filtered()) return;
  spec.filter = process::filter_for({.sockets = static_cast<bool>(on_socket),
                                     .programs = static_cast<bool>(on_exec),
                                     .file_opens = static_cast<bool>(on_file),
                                     .file_changes = on_file && all_file_changes});
  spec.take_listener = [this](Fd fd) {
    listeners_.remove_if([](const Listener& one) { return !one.fd; });
    auto& listener = listeners_.emplace_back();
    listener.fd = std::move(fd);
    listener.watch.emplace(loop_, listener.fd.get(), [this, &listener] { take_call(listener); });
  };
}

void SystemCalls::take_call(Listener& listener) {
  if (process::HeldCall call(listener.fd.get()); call)
    return (call.number() == SYS_execve              ? on_exec
            : process::file_call_of(call) != nullptr ? on_file
                                                     : on_socket)(call);
  // It hangs up once every process under the filter has ended.
  pollfd state{listener.fd.get(), 0, 0};
  if (poll(&state, 1, 0) != 1) return;
  listener.watch->stop();
  listener.fd.close();
}

}  // namespace squall::runner
