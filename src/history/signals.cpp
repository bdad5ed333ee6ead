#include "history/signals.h"

#include <algorithm>

#include "base/text.h"

namespace squall::history {

SignalFinder::SignalFinder(const plan::Task& task) : task_(task) {
  for (const auto* signal : {&task.success, &task.failure, &task.warning})
    if (signal->output) by_line_.emplace_back("(?m)" + signal->output->pattern());
}

std::optional<SignalFinder::Kind> SignalFinder::claim_in(std::string_view text) const {
  if (const auto claim = last_claim_in(text, true, false)) return claim;
  return contains(text, "\x1b[") ? last_claim_in(without_colour(text), true, false) : std::nullopt;
}

// `output` and `answer` say which of each signal's patterns to try.
std::optional<SignalFinder::Kind> SignalFinder::last_claim_in(std::string_view text, bool output,
                                                              bool answer) const {
  const auto match = [&](const plan::Signal& signal) {
    const auto found = answer && signal.answer ? signal.answer->last_match(text) : std::nullopt;
    return !found && output && signal.output ? signal.output->last_match(text) : found;
  };
  const auto success = match(task_.success);
  const auto failure = match(task_.failure);
  if (!success && !failure) return std::nullopt;
  if (!success || !failure) return success ? Kind::success : Kind::failure;
  const bool success_is_last =
      std::pair(success->end(), success->size()) > std::pair(failure->end(), failure->size());
  return success_is_last ? Kind::success : Kind::failure;
}

bool SignalFinder::warns(std::string_view text) const {
  return task_.warning.output && task_.warning.output->found_in(text);
}

std::vector<SignalFinder::Kind> SignalFinder::signals_in(std::string_view text) const {
  std::vector<Kind> kinds;
  if (warns(text)) kinds.push_back(Kind::warning);
  if (const auto claim = claim_in(text)) kinds.push_back(*claim);
  return kinds;
}

std::vector<SignalFinder::Kind> SignalFinder::signals_in(const infer::AnswerText& answer,
                                                         std::string_view raw,
                                                         bool is_reply) const {
  const bool output = is_reply || answer.streamed;
  const std::string_view written = is_reply ? raw : answer.written;
  // A stream may part "not" from "booked", so its joined text comes first.
  const auto forms = answer.streamed ? std::array<std::string_view, 2>{answer.text, written}
                                     : std::array<std::string_view, 2>{written, answer.text};
  const auto& warning = task_.warning.answer;
  std::vector<Kind> kinds;
  if (std::ranges::any_of(forms, [&](auto text) {
        return (output && warns(text)) || (warning && warning->found_in(text));
      }))
    kinds.push_back(Kind::warning);
  auto claim = last_claim_in(forms[0], output, true);
  if (!claim) claim = last_claim_in(forms[1], output, true);
  if (claim) kinds.push_back(*claim);
  return kinds;
}

bool SignalFinder::may_signal(std::string_view lines) const {
  return std::ranges::any_of(by_line_, [&](const Regex& regex) { return regex.found_in(lines); });
}

bool SignalFinder::names(const plan::CallName& call) const {
  return any_matches(task_.failure.calls, call) || any_matches(task_.success.calls, call) ||
         any_matches(task_.warning.calls, call);
}

std::optional<SignalFinder::Kind> SignalFinder::said_by(const plan::CallName& call,
                                                        std::string_view body) const {
  std::optional<Kind> by_name;
  for (const auto& [kind, signal] : declared()) {
    if (!any_matches(signal->calls, call)) continue;
    if (signal->body && signal->body->found_in(body)) return kind;
    if (!signal->body && !by_name) by_name = kind;
  }
  return by_name;
}

bool any_matches(const std::vector<plan::CallPattern>& patterns, const plan::CallName& call) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return pattern.matches(call); });
}

}  // namespace squall::history
