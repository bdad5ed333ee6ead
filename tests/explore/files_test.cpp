#include <gmock/gmock.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "explore/reach.h"
#include "explore/save.h"
#include "explore/support.h"

namespace squall::explore {
namespace {

Case down(const char* name, const char* call) {
  return {.name = name,
          .question = R"(Is "it" \ kept: # ${HOME}?)",
          .faults = {{plan::Outage{}, plan::CallPattern::parse(call)}}};
}

class Saving : public InFolder {
 protected:
  std::vector<std::string> saved(const std::string& name, const std::vector<Case>& cases) const {
    return save(loader::Setting(path("squall.yaml")), path(name), cases);
  }
  std::string text(const std::string& name) const {
    return read_file(path(name), limits::file_bytes);
  }
  std::string refusal(const std::string& content) const {
    write_file(path("other.yaml"), content);
    try {
      loader::load(path("other.yaml"), loader::Use::run);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "";
  }
};

TEST_F(Saving, ANewFileExtendsTheExploredOne) {
  const auto one = down("down", "calendar");
  saved("sub/found.yaml", {one});
  EXPECT_THAT(text("sub/found.yaml"), testing::Not(testing::HasSubstr("upstream")));
  const auto plan = loader::load(path("sub/found.yaml"), loader::Use::run);
  EXPECT_EQ(plan.folder, loader::Setting(path("squall.yaml")).plan().folder);
  EXPECT_EQ(plan.dependencies.size(), 3U);
  ASSERT_EQ(plan.experiments.size(), 1U);
  EXPECT_EQ(plan.experiments[0].question, one.question);
  EXPECT_EQ(plan.experiments[0].task.deadline, 10s);
}

TEST_F(Saving, AFileThatExistsLosesNothingAndGainsNoRepeat) {
  const auto head = std::string(scheduler_file) + R"(experiments:
- name: down  # mine
  question: Mine?
  fault: {kind: outage, target: model}
)";
  const std::string tail = "\n# The end.\nx-note: kept\n";
  write_file(path("squall.yaml"), head + tail);
  const std::vector cases{down("down", "calendar"), down("model-down", "model")};
  EXPECT_THAT(saved("squall.yaml", cases), testing::ElementsAre("down-2", "down"));
  const auto once = text("squall.yaml");
  EXPECT_TRUE(once.starts_with(head) && once.ends_with(tail)) << once;
  saved("squall.yaml", cases);
  EXPECT_EQ(text("squall.yaml"), once);
}

TEST_F(Saving, AFileKeepsItsEncodingAndLineEnds) {
  const auto windows = [](const std::string& content) {
    return from_utf8("\uFEFF" + replace_all(content, "\n", "\r\n"), "UTF-16LE");
  };
  const std::string content =
      "experiments:\n- {name: a, question: é, fault: {kind: outage, target: model}}\n"
      "extends: squall.yaml\n";
  write_file(path("plain.yaml"), content);
  write_file(path("wide.yaml"), windows(content));
  for (const auto* name : {"plain.yaml", "wide.yaml"}) saved(name, {down("down", "calendar")});
  EXPECT_THAT(text("plain.yaml"), testing::HasSubstr("name: down"));
  EXPECT_EQ(text("wide.yaml"), windows(text("plain.yaml")));
}

TEST_F(Saving, RefusesAFileThatIsSomethingElse) {
  const loader::Setting setting(path("squall.yaml"));
  for (const auto& content : {std::string("Dear diary,\n"), std::string("name: ci\n"),
                              replace_all(scheduler_file, "10s", "20s")}) {
    write_file(path("other.yaml"), content);
    EXPECT_THROW(check_savable(setting, path("other.yaml")), UsageError) << content;
    EXPECT_THROW(saved("other.yaml", {down("down", "calendar")}), UsageError);
    EXPECT_EQ(text("other.yaml"), content);
  }
}

TEST_F(Saving, ExtendsIsCheckedLikeAnyKey) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal("extends: gone.yaml\n"), HasSubstr("other.yaml:1:10: there is no file"));
  EXPECT_THAT(refusal("extends: other.yaml\n"), HasSubstr("cannot extend another"));
  EXPECT_THAT(refusal("extends: squall.yaml\ntask: {deadline: 1s}\n"), HasSubstr("other.yaml:2:1"));
}

TEST_F(Saving, AStdioServerIsFoundThroughExtends) {
  write_file(path("squall.yaml"), "dependencies: {tools: {protocol: mcp, command: server}}\n");
  write_file(path("sub/found.yaml"), "extends: ../squall.yaml\n");
  EXPECT_EQ(loader::load_stdio_server(path("sub/found.yaml"), "tools").second,
            loader::load_stdio_server(path("squall.yaml"), "tools").second);
}

TEST(Reach, OnlyLoopbackIsLocal) {
  const auto remote = [](const char* host) {
    return remote_upstreams(plan_of(replace_all(scheduler_file, "127.0.0.1:2", host)));
  };
  for (const char* host : {"127.0.0.9", "localhost:80", "api.localhost", "[::1]:80"})
    EXPECT_THAT(remote(host), testing::IsEmpty()) << host;
  for (const char* host : {"calendar.invalid", "127.0.0.1.invalid", "localhost.invalid"})
    EXPECT_THAT(remote(host), testing::ElementsAre(testing::HasSubstr(host)));
}

TEST(Reach, TrialsThatShareStateAreNotIndependent) {
  const std::string file = scheduler_file;
  EXPECT_FALSE(shared_state(plan_of(file)));
  for (const char* line :
       {"  reset: clear\n", "  verify: look\n", "  http: {url: \"http://127.0.0.1:4/tasks\"}\n"})
    EXPECT_TRUE(shared_state(plan_of(file + line))) << line;
}

TEST(FaultAsYaml, HasEveryKeyThatWasRead) {
  for (
      const std::string fault :
      {R"({kind: outage, mode: error, status: 500, target: "a", after: 1, for: 1500ms})",
       R"({kind: latency, delay: 1s, jitter: 20ms, at: each-event, target: "a", count: 2})",
       R"({kind: corrupt, mutations: [nul, wrong-schema-version], version_field: "/v", field: "/f", target: task})",
       R"({kind: rate-limit, mode: rate, retry_after: 0s, target: "a"})",
       R"({kind: stream, mode: cut, after_events: 0, target: "a"})",
       R"({kind: network, bandwidth: 9, slice: 1, limit_bytes: 0, slow_close: 1s, target: "a"})"}) {
    const auto plan = loader::parse(
        "dependencies: {a: {protocol: http, upstream: 'http://h'}}\n"
        "experiments: [{name: e, question: q, fault: " +
            fault + "}]",
        "f.yaml", loader::Use::check, [](const std::string& /*name*/) { return std::nullopt; });
    EXPECT_EQ(to_yaml(plan.experiments.at(0).faults.at(0)), fault);
  }
}

}  // namespace
}  // namespace squall::explore
