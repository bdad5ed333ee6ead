#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "base/files.h"
#include "explore/observation.h"
#include "loader/load.h"

namespace squall::explore {

inline constexpr const char* scheduler_file = R"(version: 1
dependencies:
  model: {protocol: openai, upstream: "http://127.0.0.1:1/v1", env: MODEL_URL}
  calendar: {protocol: http, upstream: "http://127.0.0.1:2", env: CALENDAR_URL}
  auth: {protocol: oauth, upstream: "http://127.0.0.1:3", env: AUTH_URL}
agent: {command: agent}
task:
  payload: '{"version": 1, "id": "{{task}}", "title": "Review"}'
  deadline: 10s
  effects: [calendar POST /events]
)";

inline plan::Plan plan_of(const std::string& text) {
  return loader::parse(text, "squall.yaml", loader::Use::check,
                       [](const std::string&) { return std::nullopt; });
}

// `model` and `auth` have those roles, and the one effect is `calendar POST /events`.
inline Step step(const std::string& call) {
  const auto parsed = plan::CallPattern::parse(call);
  const auto& [dependency, verb, path] = std::tie(parsed.dependency, parsed.verb, parsed.path);
  return {.name = {dependency, verb, path},
          .role = dependency == "model"  ? history::Role::model
                  : dependency == "auth" ? history::Role::token
                                         : history::Role::tool,
          .write = verb != "GET",
          .effect = call == "calendar POST /events",
          .credential = dependency == "calendar"};
}

inline Step faulted(Step hit) {
  hit.faulted = true;
  hit.succeeded = false;
  return hit;
}

inline const Step think = step("model POST /chat/completions");
inline const Step look = step("calendar GET /slots");
inline const Step book = step("calendar POST /events");

inline Observation passing(std::vector<Step> steps) { return {.steps = std::move(steps)}; }

inline Observation failing(const std::string& cause, std::vector<int> fired = {1},
                           plan::Verdict verdict = plan::Verdict::corrupted) {
  return {.status = judge::Status::open,
          .verdict = verdict,
          .fired = std::move(fired),
          .causes = {cause}};
}

// A folder that holds `scheduler_file` as squall.yaml.
class InFolder : public testing::Test {
 protected:
  InFolder() {
    std::filesystem::create_directories(folder_ + "/sub");
    write_file(path("squall.yaml"), scheduler_file);
  }
  ~InFolder() override { std::filesystem::remove_all(folder_); }
  std::string path(const std::string& name) const { return folder_ + "/" + name; }

 private:
  std::string folder_ = testing::TempDir() + "squall-explore-" + std::to_string(getpid());
};

}  // namespace squall::explore
