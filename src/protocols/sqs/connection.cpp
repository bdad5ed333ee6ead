#include "protocols/sqs/connection.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/environment.h"
#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/aws/aws.h"
#include "protocols/json.h"
#include "protocols/sqs/sqs.h"

namespace squall::protocols::sqs {
namespace {

std::string region_for(const SignedAs& worker, const Url& url) {
  static const Regex in_host(R"((?:^|\.)sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.)");
  for (const auto& region :
       {worker.region, std::string(in_host.last_capture(url.address.host).value_or("")),
        environment_variable("AWS_REGION"), environment_variable("AWS_DEFAULT_REGION")})
    if (!region.empty()) return region;
  return "us-east-1";
}

// An upstream that is one queue's URL, with an account's number in it, is called at its root.
std::string target_for(const Url& url) {
  static const Regex of_queue(R"(/\d+/[\w.-]+/?$)");
  return url.path.empty() || of_queue.found_in(url.path) ? "/" : url.path;
}

}  // namespace

void Connection::call(std::string action, const bj::object& parameters, Answered answered) {
  calls_.push_back({std::move(action), bj::serialize(parameters), std::move(answered)});
  send_next();
}

std::string Connection::request_for(const Call& call) {
  aws::Credentials credentials{worker_.key_id, link_.secret_of(worker_.key_id),
                               worker_.session_token};
  if (credentials.secret.empty() && !environment_variable("AWS_ACCESS_KEY_ID").empty())
    credentials = {environment_variable("AWS_ACCESS_KEY_ID"),
                   environment_variable("AWS_SECRET_ACCESS_KEY"),
                   environment_variable("AWS_SESSION_TOKEN")};
  has_secret_ = !credentials.secret.empty();
  // A local server checks no signature, but reads the service and the region from it.
  if (credentials.key_id.empty()) credentials.key_id = "squall";
  const auto head = fmt::format(
      "POST {} HTTP/1.1\r\nHost: {}\r\nContent-Type: {}\r\nX-Amz-Target: {}{}\r\nContent-Length: "
      "{}\r\n\r\n",
      target_for(url_), url_.authority(), content_type, target_prefix, call.action,
      call.body.size());
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return aws::sign(head, call.body, credentials, region_for(worker_, url_), "sqs", now) + call.body;
}

void Connection::send_next() {
  if (calls_.empty() || std::exchange(sent_, true)) return;
  if (std::exchange(spent_, false)) link_.reconnect();
  link_.send(request_for(calls_.front()));
  link_.wake_at(link_.now() + limits::connect);
}

void Connection::feed(std::string_view bytes) {
  if (!sent_) return fail("");
  while (!status_) {
    Head head;
    const auto state = reader_.read_reply(bytes, head, false);
    if (state == HeadReader::State::more) return;
    if (state != HeadReader::State::done) return finish("its reply is not valid HTTP/1.1");
    if (head.status < 200) continue;
    status_ = head.status;
    spent_ = !head.keep_alive;
    framer_.start(head);
  }
  framer_.take(bytes, &content_);
  if (framer_.malformed() || content_.size() > limits::held_reply_bytes)
    return finish("its reply is malformed or too large");
  if (framer_.done()) finish("");
}

void Connection::finish(const std::string& broken) {
  const auto reply = parsed(std::exchange(content_, {}));
  const int status = std::exchange(status_, std::nullopt).value_or(0);
  auto failure = broken;
  if (failure.empty() && status / 100 != 2) {
    const auto type = text_at(reply, "/__type");
    failure = trim(fmt::format("it answered {} {}", status, type.substr(type.rfind('#') + 1)));
    if (!has_secret_ && status / 100 == 4)
      failure += ", and squall has no AWS credentials in its environment";
  }
  spent_ = spent_ || !broken.empty();
  reader_.reset();
  const auto finished = std::move(calls_.front());
  calls_.pop_front();
  sent_ = false;
  finished.answered(reply, failure);
  send_next();
}

void Connection::wake() {
  if (sent_) finish("it did not answer in time");
}

// With no call under way, the server has only closed an idle connection.
void Connection::fail(const std::string& why) {
  link_.close();
  spent_ = true;
  if (!sent_) return;
  const bool whole = status_ && framer_.ends_at_close();
  finish(whole ? "" : why.empty() ? "it closed the connection" : why);
}

}  // namespace squall::protocols::sqs
