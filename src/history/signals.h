#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "history/event.h"
#include "infer/answer.h"
#include "plan/plan.h"

namespace squall::history {

// Finds what the agent's text says of a task.
class SignalFinder {
 public:
  using Kind = Signal::Kind;
  explicit SignalFinder(const plan::Task& task);

  // Success or failure, whichever match ends last; the longer one where they end together, so that
  // "not booked" outranks "booked".
  std::optional<Kind> claim_in(std::string_view text) const;
  bool warns(std::string_view text) const;
  // A warning, then a claim, where the text holds them.
  std::vector<Kind> signals_in(std::string_view text) const;
  // The same for a final answer. The lines of a process have been matched against `output` already,
  // so those patterns are tried only on a reply or a stream.
  std::vector<Kind> signals_in(const infer::AnswerText& answer, std::string_view raw,
                               bool is_reply) const;
  // A quick test of many lines at once.
  bool may_signal(std::string_view lines) const;

  // In the order in which they outrank each other, where several name one call.
  std::array<std::pair<Kind, const plan::Signal*>, 3> declared() const {
    return {{{Kind::failure, &task_.failure},
             {Kind::success, &task_.success},
             {Kind::warning, &task_.warning}}};
  }
  bool names(const plan::CallName& call) const;
  // A signal whose `body` matches outranks one that has none.
  std::optional<Kind> said_by(const plan::CallName& call, std::string_view body) const;

 private:
  std::optional<Kind> last_claim_in(std::string_view text, bool output, bool answer) const;
  const plan::Task& task_;
  std::vector<Regex> by_line_;
};

bool any_matches(const std::vector<plan::CallPattern>& patterns, const plan::CallName& call);

}  // namespace squall::history
