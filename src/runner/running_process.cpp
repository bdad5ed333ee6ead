#include "runner/running_process.h"

#include <poll.h>

#include "base/limits.h"
#include "base/text.h"
#include "infer/crash_report.h"
#include "judge/judge.h"
#include "net/connector.h"

namespace squall::runner {

process::Spec spec_for(const plan::Plan& plan, const plan::Command& command, const plan::Pairs& env,
                       const std::string& task) {
  const auto filled = [&](const std::string& text) {
    return replace_all(text, plan::task_placeholder, task);
  };
  // Python buffers output that goes to a pipe, but a signal must be seen as soon as it is printed.
  process::Spec spec{.env = {{"PYTHONUNBUFFERED", "1"}}, .folder = plan.folder};
  for (const auto& argument : command.arguments) spec.arguments.push_back(filled(argument));
  for (const auto& [name, value] : env) spec.env.emplace_back(name, filled(value));
  if (!task.empty()) spec.env.emplace_back("SQUALL_TASK", task);
  return spec;
}

RunningProcess::RunningProcess(net::Loop& loop, const process::Spec& spec, process::OutputReader::Sink sink,
                 Exited exited)
    : child_(spec),
      tail_(limits::crash_report_lines),
      reader_(child_, sink ? std::move(sink)
                           : [this](bool /*errors*/, std::string_view lines) {
                               for (const auto line : split(lines, '\n'))
                                 tail_.add(0, infer::OutputStream::merged, line);
                             }),
      exited_(std::move(exited)),
      output_(loop, child_.output(), [this] { read_output(); }),
      errors_(loop, child_.errors(), [this] { read_output(); }),
      status_pipe_(loop, child_.exit_descriptor(), [this] { on_status(); }) {}

void RunningProcess::read_output() {
  reader_.read();
  if (reader_.ended(false)) output_.stop();
  if (reader_.ended(true)) errors_.stop();
}

void RunningProcess::on_status() {
  if (!child_.status()) return;
  status_pipe_.stop();
  reader_.finish();
  status_ = child_.status();
  if (exited_) exited_(*status_);
}

std::string RunningProcess::outcome(const Redactor& redactor) const {
  auto text = status_ ? redactor.redact(status_->text()) : "did not finish";
  if (tail_.lines().empty()) return text;
  const auto report = infer::crash_report(tail_, 1);
  return text + ": " + redactor.evidence(report ? report->headline : tail_.lines().back().text);
}

process::Spec verify_spec(const plan::Plan& plan, const plan::Command& verify,
                          const judge::VerifyRequest& request) {
  auto spec = spec_for(plan, verify, {}, request.task);
  spec.env.emplace_back("SQUALL_CLAIM", request.claim);
  spec.env.emplace_back("SQUALL_ANSWER",
                        replace_all(trim(request.answer), std::string_view("\0", 1), ""));
  return spec;
}

history::Verify verification(const std::optional<process::Status>& status,
                             const std::string& outcome) {
  using Result = history::Verify::Result;
  if (status && status->ok()) return {Result::right};
  // A shell exits 126 or 127 where it could not run the command, which says nothing of the state.
  const bool ran = status && status->signal == 0 && status->code != 126 && status->code != 127;
  return {ran ? Result::wrong : Result::broken, outcome};
}

bool accepts(const Address& address) {
  for (const auto& endpoint : net::resolve(address).endpoints) {
    const auto probe = net::start_connecting(endpoint);
    if (!probe) continue;
    pollfd wanted{probe.get(), POLLOUT, 0};
    if (poll(&wanted, 1, 200) == 1 && (wanted.revents & POLLERR) == 0) return true;
  }
  return false;
}

}  // namespace squall::runner
