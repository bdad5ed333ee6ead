#include "cli/remarks.h"

#include "base/text.h"
#include "cli/printer.h"
#include "plan/warnings.h"
#include "runner/runs.h"

namespace squall::cli {

void remark_on(const plan::Plan& plan) {
  Redactor redactor;
  runner::know_secrets(plan, redactor);
  for (const auto& doubt : plan::doubts_about(plan))
    announce("note: " + printable(redactor.redact(doubt)));
}

}  // namespace squall::cli
