#include "explore/profile_message.h"

#include "base/base64.h"
#include "base/json_fields.h"

namespace squall::tasks {
BOOST_DESCRIBE_STRUCT(UsualWork, (),
                      (known, after_reply, required, writes, last_writes, last_write_admits,
                       troubles, longest_pause));
}  // namespace squall::tasks

namespace squall::explore {
namespace {

// An AgentProfile as a job reports it. It has no samples of replies, as a case names its mutation.
struct ProfileMessage {
  struct Tool {
    std::string dependency;
    protocols::Tool tool;
  };
  // Text that may not be UTF-8 is in base64.
  struct Exchange {
    faults::Exchange exchange;
    protocols::HttpReply reply;  // with no status where there is none
  };
  tasks::AgentProfile rest;
  std::vector<Tool> tools;
  std::vector<Exchange> exchanges;
};

void fields(ProfileMessage::Exchange& x, auto&& f) {
  f("task", x.exchange.task);
  f("dependency", x.exchange.dependency);
  f("name", x.exchange.name);
  f("exact", x.exchange.exact);
  f("normalized_digest", x.exchange.normalized_digest);
  f("path", x.exchange.path);
  f("request_body", x.exchange.request_body);
  f("sent_token", x.exchange.sent_token);
  f("payload", x.exchange.payload);
  f("ids", x.exchange.ids);
  f("status", x.reply.status);
  f("fields", x.reply.fields);
  f("body", x.reply.body);
}

void recode(ProfileMessage::Exchange& x, std::string (*code)(std::string_view)) {
  for (auto* text : {&x.exchange.name, &x.exchange.path, &x.exchange.request_body,
                     &x.exchange.payload, &x.reply.fields, &x.reply.body})
    *text = code(*text);
  for (auto& id : x.exchange.ids) id = code(id);
}

void fields(ProfileMessage::Tool& x, auto&& f) {
  f("dependency", x.dependency);
  f("name", x.tool.name);
  f("read_only", x.tool.read_only);
  f("idempotent", x.tool.idempotent);
}

void fields(ProfileMessage& x, auto&& f) {
  f("heartbeats", x.rest.heartbeats);
  f("longest_task_us", x.rest.longest_task);
  f("longest_waiting_us", x.rest.longest_waiting);
  f("fewest_calls", x.rest.fewest_calls);
  f("wraps_payload", x.rest.jobs.wraps_payload);
  f("stores_results", x.rest.jobs.stores_results);
  f("retry_not_awaited", x.rest.retry_not_awaited);
  f("work", x.rest.work);
  f("tools", x.tools);
  f("exchanges", x.exchanges);
}

}  // namespace

std::string profile_text(const tasks::AgentProfile& profile) {
  ProfileMessage message{profile};
  message.tools.reserve(profile.tools.size());
  for (const auto& [key, tool] : profile.tools) message.tools.push_back({key.first, tool});
  for (const auto& exchange : profile.exchanges) {
    message.exchanges.push_back({exchange, exchange.reply.value_or(protocols::HttpReply{})});
    recode(message.exchanges.back(), to_base64);
  }
  return json::to_text(message);
}

tasks::AgentProfile profile_from(std::string_view text) {
  const auto message = json::from_text<ProfileMessage>(text, "a trial's report");
  auto profile = message.rest;
  for (const auto& [dependency, tool] : message.tools)
    profile.tools[{dependency, tool.name}] = tool;
  for (auto coded : message.exchanges) {
    recode(coded, from_base64);
    if (coded.reply.status != 0) coded.exchange.reply = coded.reply;
    profile.exchanges.push_back(std::move(coded.exchange));
  }
  return profile;
}

}  // namespace squall::explore
