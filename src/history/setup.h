#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "plan/plan.h"

namespace squall {
class Redactor;
}

// The first line of a history: as much of the plan as judging needs, and no secret.
namespace squall::history {

inline constexpr int format_version = 2;

struct DependencySetup {
  std::string name;
  const protocols::Protocol* protocol = &protocols::http_protocol;
  std::string upstream;
  std::vector<std::string> env;
};

struct FaultSetup {
  plan::FaultKind kind = plan::FaultKind::outage;
  std::string target;
  int after = 0;
  std::string description;
  std::optional<int> turn;  // unset: from the first
};

struct EffectSetup {
  std::string call;
  int min = 1;
  int max = 1;

  std::string dependency() const { return call.substr(0, call.find(' ')); }
};

struct Setup {
  std::string name;
  std::string question;
  std::string fingerprint;
  std::uint64_t seed = 0;
  int trials = 1;
  std::vector<plan::Verdict> expect;
  std::vector<DependencySetup> dependencies;
  std::vector<FaultSetup> faults;
  std::optional<double> load_per_second;
  bool gateway = false;

  plan::Shape shape = plan::Shape::process;
  std::string queue_dependency;
  std::string queue;
  Duration deadline = 60s;
  std::optional<Duration> objective;
  Duration settle = 500ms;
  int max_attempts = 10;
  std::optional<std::vector<EffectSetup>> effects;
  bool declares_success = false;
  bool declares_failure = false;
  bool declares_warning = false;
  bool declares_verify = false;
  bool declares_reset = false;
  bool claims_in_output = false;  // which the gateway cannot see, unless it is in a reply
  // The other patterns as text, which tells whether an edited file has changed them.
  std::vector<std::string> fallback;
  std::vector<std::string> reads;
  std::vector<std::string> ignore;
  std::vector<std::string> output_signals;
  std::vector<std::string> call_signals;
  std::vector<std::string> turns;  // the words of each turn of a conversation, in brief
};

struct Header {
  int version = format_version;
  std::string run;
  std::uint64_t seed = 0;
  std::string started;
  std::string by;
  std::string commit;
  std::vector<Setup> experiments;
};

Setup setup_of(const plan::Plan& plan, const plan::Experiment& experiment,
               const Redactor& redactor);
// Replaces what the setup says of `effects`, the other patterns and the signals.
void set_patterns(Setup& setup, const plan::Task& task, const Redactor& redactor);

}  // namespace squall::history
