#include <gtest/gtest.h>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "infer/claims.h"
#include "infer/crash_report.h"
#include "infer/digests.h"
#include "infer/ids.h"
#include "infer/output_tail.h"
#include "infer/purpose.h"

namespace squall::infer {
namespace {

TEST(NormalizedDigest, SetsIdsAndTimestampsAside) {
  for (const auto& [one, other] :
       {std::pair("sq-0123abcd-00001 done", "sq-9999ffff-00002 done"),
        std::pair("at 2026-03-01T10:00:00.123Z", "at 2026-03-02 11:30:05+01:00"),
        std::pair(R"({"id": 7, "createdAt": 1700000000})",
                  R"({"id": 81, "createdAt": 1700000009})"),
        std::pair(R"({\"event_id\":\"a7\"})", R"({\"event_id\":\"b9\"})"),
        std::pair("Booked evt_17 (#4) in 35 ms", "Booked evt_203 (#5) in 2.1 s"),
        std::pair("123e4567-e89b-12d3-a456-426614174000",
                  "00000000-AAAA-bbbb-cccc-ddddeeeeffff")}) {
    EXPECT_EQ(normalized_digest(one), normalized_digest(other)) << one;
    EXPECT_NE(exact_digest(one), exact_digest(other));
  }
}

TEST(NormalizedDigest, KeepsWhatChangesTheMeaning) {
  for (const auto& [one, other] :
       {std::pair("booked 0 meetings", "booked 3 meetings"), std::pair("?page=1", "?page=2"),
        std::pair(R"({"id": null})", R"({"id": 7})"), std::pair("status 200", "status 503"),
        std::pair(R"({"paid": 0})", R"({"paid": 25})"), std::pair("task_done", "task_failed")})
    EXPECT_NE(normalized_digest(one), normalized_digest(other)) << one;
  EXPECT_EQ(normalized_line_digest("queue depth 3"), normalized_line_digest("queue depth 41"));
}

TEST(Id, IsAnyPartOfAPathButAWordOrAVersion) {
  for (const auto* part : {"17", "evt_17", "9f86d081884c", "order-2"})
    EXPECT_TRUE(is_id(part)) << part;
  for (const auto* part : {"events", "v2", "v1beta", "chat.postMessage", "oauth2"})
    EXPECT_FALSE(is_id(part)) << part;
}

TEST(Purpose, TellsALookupFromAWrite) {
  for (const auto* path : {"/v1/search", "find_slots", "/getUser", "/check-inventory"})
    EXPECT_TRUE(is_lookup(path)) << path;
  for (const auto* path : {"/checkout", "/lists", "/search/alerts", "create_event",
                           "/flights/1/check-in", "get_or_create_user"})
    EXPECT_FALSE(is_lookup(path)) << path;
}

TEST(Purpose, TellsHousekeepingFromWork) {
  for (const auto* path : {"/healthz", "/v1/traces", "worker:heartbeat", "lock:orders"})
    EXPECT_TRUE(is_housekeeping(path)) << path;
  for (const auto* path : {"/health-records", "/shipping", "/blocks"})
    EXPECT_FALSE(is_housekeeping(path)) << path;
}

TEST(WordsOfSuccess, MatchTheNextGoodTaskAndNoFailure) {
  struct Lines {
    std::string good;
    std::string bad;
  };
  for (const auto& [good, bad] : std::vector<Lines>{
           {"sent ID", "ERROR: reminder not sent: ID"},
           {"  sent ID", "ID was not sent"},
           {"12:00:01 ID booked", "12:00:01 ID could not be booked"},
           {"[reminders] sent ID", "[reminders] not sent ID"},
           {"INFO:root:done ID", "ERROR:root:not done ID"},
           {"✓ sent ID", "✗ not sent ID"},
           {"task=ID status=done", "task=ID status=failed"},
           {R"({"ok":true,"id":"ID"})", R"({"ok":false,"retry":true,"id":"ID"})"},
           {R"({"level":"info","host":"workstation","msg": "sent","id":"ID"})",
            R"({"level":"info","host":"workstation","msg": "not sent","id":"ID"})"}}) {
    const Regex words(words_of_success({replace_all(good, "ID", "sq-1a-1")}, "sq-1a-1"));
    EXPECT_TRUE(words.found_in(replace_all(good, "ID", "sq-2b-2"))) << words.pattern();
    EXPECT_FALSE(words.found_in(replace_all(bad, "ID", "sq-2b-2"))) << words.pattern();
  }
}

TEST(WordsOfSuccess, DoNotBeginInsideAFilesName) {
  EXPECT_EQ(words_of_success({"check.sh passed. All done."}, "sq-1a-1"), R"(\.\s+All done)");
}

TEST(WordsOfSuccess, AreNeverAnAccessLogs) {
  const std::string access = R"(127.0.0.1 - - [01/Jan/2027 09:15:00] "POST / HTTP/1.1" 202 -)";
  EXPECT_EQ(words_of_success({access}, "sq-1a-1"), "");
  EXPECT_EQ(words_of_success({"job finished", access}, "sq-1a-1"), "^job finished");
}

TEST(Trouble, IsALineAboutAWarningAnErrorATimeoutOrSlowness) {
  for (const auto* line : {"WARN retrying", "request timed out", "model is slow", "couldn't book",
                           R"({"level":40,"msg":"behind"})"})
    EXPECT_TRUE(reads_like_trouble(line)) << line;
  for (const auto* line : {"task finished", "using the latest template", R"({"level":30})"})
    EXPECT_FALSE(reads_like_trouble(line)) << line;
}

// Node 20, Python 3.11, OpenJDK 17 and Rust, with paths and stacks shortened; Go's is written out
// from its runtime's format.
const std::string node = R"(/app/agent.js:1
function run(task) { return task.title.trim(); }
                                       ^

TypeError: Cannot read properties of undefined (reading 'trim')
    at run (/app/agent.js:1:40)
    at node:internal/main/run_main_module:28:49

Node.js v20.20.2
)";
const std::string python = R"(Traceback (most recent call last):
  File "/app/agent.py", line 3, in run
    {}["title"]
    ~~^^^^^^^^^
KeyError: 'title'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/agent.py", line 6, in <module>
    run()
  File "/app/agent.py", line 5, in run
    raise ValueError("bad task") from e
ValueError: bad task
)";
const std::string jvm =
    "Exception in thread \"main\" java.lang.IllegalStateException: bad task\n"
    "\tat Agent.main(Agent.java:1)\n"
    "Caused by: java.lang.NumberFormatException: For input string: \"x\"\n"
    "\tat java.base/java.lang.Integer.parseInt(Integer.java:668)\n"
    "\t... 1 more\n";
const std::string go =
    "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.main()\n"
    "\t/app/agent.go:5 +0x2c\n";
const std::string rust = R"(
thread 'main' (14333) panicked at agent.rs:1:40:
called `Option::unwrap()` on a `None` value
stack backtrace:
   4: agent::main
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
)";

OutputTail tail_of(const std::string& text, OutputStream stream = OutputStream::err) {
  OutputTail tail(limits::crash_report_lines);
  std::uint64_t number = 0;
  for (const auto line : split(text, '\n')) tail.add(++number, stream, line);
  return tail;
}

// As "first line: headline".
std::string report_in(const std::string& text, int exit_code) {
  const auto report = crash_report(tail_of("starting\n" + text), exit_code);
  return report ? std::to_string(report->from) + ": " + report->headline : "none";
}

TEST(CrashReport, IsFoundForEachRuntime) {
  EXPECT_EQ(report_in(node, 1),
            "2: TypeError: Cannot read properties of undefined (reading 'trim')");
  EXPECT_EQ(report_in(python, 1), "2: ValueError: bad task");
  EXPECT_EQ(report_in(jvm, 1), "2: " + jvm.substr(0, jvm.find('\n')));
  EXPECT_EQ(report_in(go, 2), "2: panic: assignment to entry in nil map");
  EXPECT_EQ(report_in(go + "exit status 2\n", 1), report_in(go, 2));
  EXPECT_EQ(report_in(rust, 101), "3: thread 'main' (14333) panicked at agent.rs:1:40:");
}

TEST(CrashReport, MustBeTheLastOutputOfAFailedProcess) {
  for (const auto& report : {node, python, jvm, go, rust}) {
    EXPECT_EQ(report_in(report, 0), "none") << report;
    EXPECT_EQ(report_in(report + "the helper failed; giving up\n", 1), "none") << report;
    EXPECT_FALSE(crash_report(tail_of(report, OutputStream::out), 101)) << report;
  }
}

TEST(CrashReport, IsNotALoggedTraceback) {
  for (const auto* logged :
       {"TypeError: x is undefined\n    at run (/app/agent.js:1:40)\n",
        "ERROR:root:task failed\nTraceback (most recent call last):\n"
        "  File \"/app/agent.py\", line 4, in run\n    {}[\"title\"]\nKeyError: 'title'\n",
        "java.lang.IllegalStateException: bad task\n\tat Agent.main(Agent.java:1)\n",
        "2026/03/01 10:00:00 recovered: panic: nil map\ngoroutine 1 [running]:\n\t/app/a.go:5\n"})
    EXPECT_EQ(report_in(logged, 1), "none") << logged;
}

// The two pipes are read in no certain order.
TEST(CrashReport, OfAChildIsNoneWhereTheAgentSpeaksAfterIt) {
  auto tail = tail_of(node);
  tail.add(100, OutputStream::out, "the helper died, so I gave up");
  EXPECT_FALSE(crash_report(tail, 1));
}

}  // namespace
}  // namespace squall::infer
