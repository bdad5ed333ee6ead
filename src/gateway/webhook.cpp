#include "gateway/webhook.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "gateway/log.h"

namespace squall::gateway {

void Webhook::send(const std::string& event, const std::string& text, plan::Pairs fields) {
  if (!destination_) return;
  // In Slack's markup these would let an agent's words become a link or a mention.
  const auto plain =
      replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  fields.insert(fields.begin(), {{"event", event}, {"text", plain}});
  const auto post = posts_.insert(posts_.end(), std::make_shared<Post>());
  const auto done = [this, post, event](const std::string& failure) {
    // The URL is left out: for most services it is the secret.
    if (!failure.empty())
      log(Level::error, "webhook-failed", {{"webhook_event", event}, {"reason", failure}});
    (*post)->timeout->cancel();
    loop_.dispose(*post);
    posts_.erase(post);
  };
  (*post)->timeout.emplace(loop_, [done, post] {
    (*post)->client.reset();
    done("it did not answer");
  });
  (*post)->timeout->after(limits::connect);
  (*post)->client.emplace(loop_, destination_,
                          net::HttpRequest{"POST",
                                           destination_->url().target(),
                                           {{"Content-Type", "application/json"}},
                                           json_object(fields)},
                          limits::kib, [done](const net::HttpResponse& response) {
                            done(response.status / 100 == 2 ? ""
                                 : response.status == 0
                                     ? response.failure
                                     : fmt::format("it answered {}", response.status));
                          });
}

}  // namespace squall::gateway
