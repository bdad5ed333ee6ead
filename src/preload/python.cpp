#include <cstring>

#include "preload/clock.h"

// Python prints the same traceback for an exception that it logs as for one that it dies of. Only
// the interpreter knows which it was, and it tells whoever has added an audit hook.
namespace squall::preload {
namespace {

bool had_uncaught = false;

// Also at exit, which may come seconds later if the traceback is slow to print.
[[gnu::destructor]] void report_uncaught() {
  if (shared != nullptr && had_uncaught)
    shared->last_uncaught_in_python = real_time(CLOCK_MONOTONIC);
}

int on_python_event(const char* name, void* /*arguments*/, void* /*data*/) {
  if (std::strcmp(name, "sys.excepthook") != 0) return 0;
  had_uncaught = true;
  report_uncaught();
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
