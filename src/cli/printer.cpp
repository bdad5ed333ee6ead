#include "cli/printer.h"

#include "base/text.h"
#include "cli/conclude.h"
#include "cli/flags.h"
#include "plan/warnings.h"
#include "process/call_filter.h"
#include "runner/runs.h"

namespace squall::cli {

Printer::Printer(const Arguments& arguments)
    : out_(output_takes_stdout(arguments) ? stderr : stdout),
      style_(report::style_for(fileno(out_))),
      flags_{file_flag(arguments.file), admin_flag(arguments)} {}

void Printer::print(const judge::ExperimentResult& experiment) {
  write(report::terminal(experiment, style_, flags_));
}

void Printer::print_summary(const judge::RunResult& run) {
  write(report::terminal_summary(run, style_));
}

void Printer::write(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), out_);
  std::fflush(out_);
}

void announce(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

void Progress::show(const std::string& step) {
  clear();
  const auto room = static_cast<std::size_t>(std::max(style_.width, 20) - 4);
  shown_ = in_place();
  std::fputs((shown_ ? "… " + shorten(step, room) : "… " + step + "\n").c_str(), stderr);
}

void Progress::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

void remark_on(const plan::Plan& plan) {
  Redactor redactor;
  runner::know_secrets(plan, redactor);
  for (const auto& warning : plan::warnings_about(plan))
    announce("note: " + printable(redactor.redact(warning)));
  remark_on_capture(plan);
}

void remark_on_capture(const plan::Plan& plan) {
  if (!plan.agent || !plan.agent->capture) return;
  if (const auto obstacle = process::why_calls_cannot_be_filtered())
    announce("note: `agent.capture` does not work here: " + *obstacle +
             ". Calls that go by neither `env` nor `intercept` will be unseen.");
}

}  // namespace squall::cli
