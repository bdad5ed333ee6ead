// The parts: one direction of a connection; then a message's properties, its body and a task's
// payload, which are easier to mutate outside their frames.
#include "protocols/amqp/frames.h"

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "protocols/amqp/call.h"
#include "protocols/celery/celery.h"
#include "protocols/envelope.h"

namespace squall::fuzz {
namespace {

using protocols::amqp::Content;
using protocols::amqp::Frame;
using protocols::amqp::Framer;
using protocols::amqp::Method;

// What is no frame is relayed as it came, so none of it may be lost.
std::vector<std::string> frames_in(const Pieces& pieces, bool greets, std::string_view all) {
  Framer framer(greets);
  std::vector<std::string> frames;
  std::string untaken;
  for (const auto& piece : pieces) {
    auto rest = view(piece);
    while (const auto frame = framer.take(rest)) frames.emplace_back(frame->bytes);
    require(rest.empty() || framer.malformed(), "only malformed bytes are left untaken");
    untaken += rest;
  }
  require(join(frames, "") + framer.rest() + untaken == all, "framing loses no byte");
  return frames;
}

void check_content(const Content& content, std::string_view payload) {
  const auto request = protocols::amqp::describe_publish("", "jobs", content);
  require(request.body == content.body, "a publish has its message's body");
  const auto message = protocols::amqp::describe_message("jobs", content, {true, 3});
  const auto changed = protocols::replace_payload(message, payload, "{\"cut");
  require(!changed || contains(*changed, "cut"), "a replaced payload is in the message");
  require(!changed || message.carrier != &protocols::celery::on_amqp || is_utf8(*changed) ||
              !is_utf8(message.bytes),
          "Python can still decode a changed envelope");
}

void check_meaning(std::string_view bytes, bool greets, std::string_view payload) {
  Framer framer(greets);
  Content content;
  while (const auto frame = framer.take(bytes)) {
    if (frame->method() == Method::queue_declare)
      protocols::amqp::Topology().declare(frame->arguments());
    if (frame->type == Frame::Type::method) content = {};
    if (frame->type != Frame::Type::header && frame->type != Frame::Type::body) continue;
    constexpr std::size_t kept = 200;
    content.add(*frame, kept);
    require(content.body.size() <= kept, "no more of a body is kept than was asked for");
    if (content.whole()) check_content(std::exchange(content, {}), payload);
  }
}

Content sent_and_received(std::string_view properties, std::string_view body) {
  const auto bytes = protocols::amqp::content_frames(7, properties, body);
  std::string_view rest = bytes;
  Framer framer(false);
  Content content;
  while (const auto frame = framer.take(rest)) {
    require(frame->channel == 7 && !content.whole(), "content ends with its last frame");
    content.add(*frame, limits::inspected_body_bytes);
  }
  require(content.whole() && content.properties == properties && content.body == body,
          "content reads as it was written");
  return content;
}

}  // namespace

void amqp(std::string_view input) {
  const auto bytes = part(input, 0);
  const bool greets = bytes.starts_with('A');
  however_split(bytes, [&](const auto& in) { return frames_in(in, greets, bytes); });
  check_meaning(bytes, greets, part(input, 3));
  check_content(sent_and_received(part(input, 1), part(input, 2)), part(input, 3));
}

}  // namespace squall::fuzz
