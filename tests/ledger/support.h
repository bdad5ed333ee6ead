#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "ledger/ledger.h"

namespace squall::ledger {

inline Date day(std::string_view text) { return parse_date(text).value(); }

template <class Thrown>
std::string message_of(const auto& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline judge::RunResult run_of(const std::string& id, Verdict verdict = Verdict::hung,
                               std::size_t padding = 0) {
  const judge::ExperimentResult experiment{
      .name = "down",
      .question = "Does it hang?",
      .fingerprint = "f1",
      .verdict = verdict,
      .reason = std::string(padding, 'x'),
      .status = verdict == Verdict::hung ? Status::open : Status::passed,
      .expect = {Verdict::recovered},
      .seed = UINT64_MAX,
      .tasks = {{.verdict = verdict}}};
  return {.run = id,
          .seed = UINT64_MAX,
          .started = "2027-01-01T00:00:00Z",
          .by = "o'brien-team\"); DROP TABLE runs; --",
          .commit = "abc",
          .experiments = {experiment}};
}

inline Acceptance acceptance_of(const std::string& experiment,
                                const std::string& reason = "known") {
  return {.experiment = experiment,
          .fingerprint = "f1",
          .by = "platform-team",
          .reason = reason,
          .until = day("2027-03-31"),
          .accepts = {{.verdict = Verdict::hung, .findings = {"retry-unbounded"}}},
          .rerun = Rerun{UINT64_MAX, 5}};
}

// The URL of an empty schema, on the server that tests/with-postgres.js starts.
inline std::string fresh_postgres() {
  const char* server = std::getenv("SQUALL_TEST_POSTGRES");
  if (server == nullptr) throw RunError("run this under: node tests/with-postgres.js");
  const auto schema = "test_" + random_hex(12);
  open_database(server, 30s)->query("CREATE SCHEMA " + schema);
  return std::string(server) + "?options=-csearch_path%3D" + schema;
}

class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directory(path_); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / ("squall-" + random_hex(12));
};

}  // namespace squall::ledger
