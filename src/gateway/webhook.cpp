#include "gateway/webhook.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "gateway/log.h"
#include "net/fetch.h"

namespace squall::gateway {

namespace {

bool has_ended(const std::future<void>& post) {
  return post.wait_for(0s) == std::future_status::ready;
}

void post_event(const std::string& url, const std::string& event, const std::string& body) {
  const auto response =
      net::fetch({.method = "POST", .url = url, .body = body, .timeout = limits::connect});
  if (response.status / 100 == 2) return;
  // The URL is not logged: for most services it is the secret.
  const auto reason =
      response.status == 0 ? response.failure : fmt::format("it answered {}", response.status);
  log(Level::error, "webhook-failed", {{"webhook_event", event}, {"reason", reason}});
}

}  // namespace

bool Webhook::idle() const { return std::ranges::all_of(posts_, has_ended); }

void Webhook::send(const std::string& event, const std::string& text, plan::Pairs fields) {
  if (!url) return;
  // In Slack's markup these would let an agent's words become a link or a mention.
  const auto plain =
      replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  fields.insert(fields.begin(), {{"event", event}, {"text", plain}});
  posts_.remove_if(has_ended);
  posts_.push_back(
      std::async(std::launch::async, post_event, url->text(), event, json_object(fields)));
}

}  // namespace squall::gateway
