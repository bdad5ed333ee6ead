#include <cstring>

#include "preload/clock.h"

// Python prints the same traceback for an exception that it logs as for one that it dies of. Only
// the interpreter knows which it was, and it tells whoever has added an audit hook.
namespace squall::preload {
namespace {

int on_python_event(const char* name, void* /*arguments*/, void* /*data*/) {
  if (shared != nullptr && std::strcmp(name, "sys.excepthook") == 0)
    shared->last_uncaught_in_python = real_time(CLOCK_MONOTONIC);
  return 0;
}

}  // namespace

void watch_python() {
  using AddHook = int (*)(decltype(&on_python_event), void*);
  const auto add_hook = reinterpret_cast<AddHook>(dlsym(RTLD_DEFAULT, "PySys_AddAuditHook"));
  if (add_hook != nullptr && add_hook(on_python_event, nullptr) == 0) shared->runs_python = true;
  // The program would take the failed search for one of its own.
  if (add_hook == nullptr) dlerror();
}

}  // namespace squall::preload
