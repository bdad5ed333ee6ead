#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "commons/token.h"
#include "judge/result.h"
#include "ledger/acceptance.h"

namespace squall::commons {

using ledger::Database;

// An entry's place in its project, from 1.
using Number = std::int64_t;

// The record is a list of these for each project. All else that is stored follows from them.
struct Entry {
  enum class Kind { run, acceptance, withdrawal, note, correction, removal, visibility };
  Number number = 0;
  Kind kind = Kind::note;
  std::string at;  // UTC, when it was written
  Author author;
  std::string run;  // `run` and `experiment` are its subject; either may be empty
  std::string experiment;
  std::string text;  // of a note or correction; a removal's reason
  std::optional<Number> corrects;
  std::optional<bool> is_public;
  std::vector<Number> removals;  // the entries that removed text from this one
  std::string key;               // an acceptance's id; removing text does not change it
  std::optional<ledger::Acceptance> acceptance;
  std::optional<judge::RunResult> result;
};
constexpr std::string_view words(Entry::Kind) {
  return "run acceptance withdrawal note correction removal visibility";
}

// The entry's acceptance, with the publisher's name added to `by`, since `by` itself is unverified.
ledger::Acceptance attributed(const Entry& entry);

// A copy whose run is cut down to what a list shows.
Entry brief_of(const Entry& entry);

// The lists that an entry can be found in. Their arguments are slugs.
namespace topic {
inline constexpr const char* runs = "runs";
inline constexpr const char* project = "project";
inline std::string run(const std::string& id) { return "run/" + id; }
inline std::string runs_of(const std::string& name) { return "runs-of/" + name; }
inline std::string acceptances_of(const std::string& name) { return "acceptances-of/" + name; }
inline std::string acceptance(const std::string& key) { return "acceptance/" + key; }
inline std::string on_run(const std::string& id) { return "on-run/" + id; }
inline std::string on_experiment(const std::string& name) { return "on-experiment/" + name; }
inline std::string on_entry(Number number) { return "on-entry/" + std::to_string(number); }
}  // namespace topic

std::vector<std::string> topics_of(const Entry& entry);

}  // namespace squall::commons
