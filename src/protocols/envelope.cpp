#include "protocols/envelope.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "protocols/celery/celery.h"
#include "protocols/json.h"

namespace squall::protocols {
namespace envelope {
namespace {

bj::value parsed(std::string_view text) { return protocols::parsed(text, true); }

// JavaScript writes 1.0 as 1.
bool same(const bj::value& a, const bj::value& b) {
  if (a.is_number() && b.is_number()) return a.to_number<double>() == b.to_number<double>();
  if (a.is_array() && b.is_array()) return std::ranges::equal(a.get_array(), b.get_array(), same);
  if (!a.is_object() || !b.is_object()) return a == b;
  return a.get_object().size() == b.get_object().size() &&
         std::ranges::all_of(a.get_object(), [&](const auto& member) {
           const auto* other = b.get_object().if_contains(member.key());
           return other != nullptr && same(member.value(), *other);
         });
}

bj::value* find(bj::value& within, std::string_view text, const bj::value& value) {
  if (within.is_string() ? trim(within.get_string()) == text
                         : value.is_structured() && same(within, value))
    return &within;
  if (auto* array = within.if_array())
    for (auto& item : *array)
      if (auto* found = find(item, text, value)) return found;
  if (auto* object = within.if_object())
    for (auto& member : *object)
      if (auto* found = find(member.value(), text, value)) return found;
  return nullptr;
}

// Python decodes a whole message strictly. Its own way to carry a stray byte in text is PEP 383's.
std::string with_stray_bytes_escaped(std::string_view json) {
  std::string out;
  while (!json.empty()) {
    std::size_t size = 1;
    while (size <= 4 && !is_utf8(json.substr(0, size))) ++size;
    out += size <= 4 ? std::string(json.substr(0, size))
                     : fmt::format("\\udc{:02x}", static_cast<unsigned char>(json.front()));
    json.remove_prefix(size <= 4 ? size : 1);
  }
  return out;
}

}  // namespace
}  // namespace envelope

std::optional<std::string> replace_payload(const Message& message, std::string_view payload,
                                           std::string_view other) {
  const bool sealed = message.carrier == &celery::on_redis;
  const auto& content = sealed ? message.content : message.bytes;
  const bool bare = !message.carrier->has_envelope;
  if (bare && trim(content) == trim(payload)) return std::string(other);
  auto root = envelope::parsed(content);
  auto* place = envelope::find(root, trim(payload), envelope::parsed(payload));
  if (place == nullptr) return std::nullopt;
  if (bare && place == &root && !root.is_string()) return std::string(other);

  // The parser refuses a lone surrogate, which Python's and JavaScript's take.
  const bool is_json = envelope::parsed(replace_all(other, "\\ud", "\\u0")).is_structured();
  auto text =
      is_json && !place->is_string() ? std::string(other) : bj::serialize(bj::string(other));
  if (sealed || message.carrier == &celery::on_amqp)
    text = envelope::with_stray_bytes_escaped(text);
  const auto marker = random_hex(32);
  *place = marker;
  auto changed = replace_all(bj::serialize(root), '"' + marker + '"', text);
  if (sealed) return celery::reseal(message.bytes, changed);
  return changed;
}

}  // namespace squall::protocols
