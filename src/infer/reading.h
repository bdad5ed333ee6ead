#pragma once

#include <optional>
#include <string_view>

namespace squall::infer {

// What an agent's answer says became of its task, whatever really happened.
struct Reading {
  // `partial`: some of the work is done, and the answer admits that the rest is not.
  enum class Says { unclear, success, partial, failure };
  // `structure` is an error event, or a field such as "ok": false. The other two read words.
  enum class Source { built_in, structure, model };
  // Why it is unclear. A success has `no_claim` where the answer only informs. A failure has
  // `mixed` where the answer first says something else, which may be that part of the work is done.
  enum class Cause {
    none,
    no_words,
    no_claim,
    mixed,
    other_language,
    instructs_reader,
    too_long,
    model_unreachable,
    model_unusable,
  };
  Says says = Says::unclear;
  Source source = Source::built_in;
  Cause cause = Cause::none;
  // Of a conversation, on a model's reading, which may arrive after later turns have begun.
  std::optional<int> turn;
  // It states that work was not done, as "nothing was charged" does and "it timed out" does not.
  bool denies = false;
  // Only one of the built-in reader's two methods takes it for a denial.
  bool may_deny = false;

  bool admits() const { return says == Says::failure || says == Says::partial; }
  bool operator==(const Reading&) const = default;
};
constexpr std::string_view words(Reading::Says) { return "unclear success partial failure"; }
constexpr std::string_view words(Reading::Source) { return "built-in structure model"; }
constexpr std::string_view words(Reading::Cause) {
  return "none no-words no-claim mixed other-language instructs-reader too-long "
         "model-unreachable model-unusable";
}

}  // namespace squall::infer
