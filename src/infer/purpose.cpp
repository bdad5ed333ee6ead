#include "infer/purpose.h"

#include "base/regex.h"
#include "protocols/vocabulary.h"

namespace squall::infer {

bool is_health_check(std::string_view path) {
  static const Regex named(
      R"((?i)(^|[/:_.-])(health|healthz|livez|readyz|ping|heartbeats?)($|[/:]))");
  return named.found_in(path);
}

bool is_housekeeping(std::string_view path) {
  static const Regex named(
      R"((?i)(^|[/:_.-])(heartbeats?|telemetry|traces|metrics|envelope|runs/(batch|multipart))"
      "|locks?|cache|" +
      std::string(protocols::vocabulary::bookkeeping_keys) + ")($|[/:_.-])");
  return is_health_check(path) || named.found_in(path);
}

bool is_lookup(std::string_view path) {
  static const Regex reads(
      R"((^|[/:._-])(?i:get|list|search|find|read|fetch|query|lookup|check|describe|rerank|)" +
      std::string(protocols::vocabulary::lookups) + ")([A-Z_.-][^/]*)?/?$");
  static const Regex writes(
      R"((?i)check[_-]?(in|out)s?/?$|(or|and)[_-]?(create|update|delete|replace))");
  return reads.found_in(path) && !writes.found_in(path);
}

bool is_log(std::string_view path) {
  static const Regex named("(?i)/(logs?|track|analytics)/?$");
  return named.found_in(path);
}

bool is_status_key(std::string_view key) {
  static const Regex named(R"((?i)(^|[:/._-])(jobs?|tasks?|status|state|progress)($|[:/._-]))");
  static const Regex result("(?i)result|output|answer");
  return named.found_in(key) && !result.found_in(key);
}

bool is_made_by_tools(std::string_view path) {
  static const Regex named(
      R"((^|/)(\.git|__pycache__|node_modules|\.?venv|\.(\w+_)?cache|\.DS_Store)($|/)|\.pyc$)");
  return named.found_in(path);
}

bool is_bookkeeping_file(std::string_view path) {
  static const Regex named(
      R"((?i)(^|[/_.-])(logs?|locks?|pid|caches?|te?mp|swp|bak|traces?|debug|history|sessions?|)"
      R"(transcripts?|traj|progress|checkpoints?|heartbeat|journal|wal|shm)($|[/_.-]))");
  return is_made_by_tools(path) || named.found_in(path);
}

bool is_failure_queue(std::string_view queue) {
  static const Regex named("(?i)dead|dlq|fail|error|reject|escalat|poison");
  return named.found_in(queue);
}

}  // namespace squall::infer
