#include "protocols/kafka/wire.h"

#include <algorithm>
#include <array>

namespace squall::protocols::kafka {
namespace {

constexpr int never_flexible = 1 << 16;

// As of Kafka 4.1. Older Produce and Fetch requests have an older format of records.
constexpr std::array<Versions, 16> read_versions{{
    {Key::produce, 3, 13, 9},
    {Key::fetch, 4, 18, 12},
    {Key::metadata, 0, 13, 9},
    {Key::offset_commit, 2, 10, 8},
    {Key::offset_fetch, 1, 10, 6},
    {Key::find_coordinator, 0, 6, 3},
    {Key::join_group, 0, 9, 6},
    {Key::heartbeat, 0, 4, 4},
    {Key::leave_group, 0, 5, 4},
    {Key::sync_group, 0, 5, 4},
    {Key::sasl_handshake, 0, 1, never_flexible},
    // A client must try a version of this one before it can know which the broker has.
    {Key::api_versions, 0, never_flexible, 3},
    {Key::describe_cluster, 0, 2, 0},
    {Key::consumer_group_heartbeat, 0, 1, 0},
    {Key::share_fetch, 1, 1, 0},
    {Key::share_acknowledge, 1, 1, 0},
}};

}  // namespace

const Versions* versions_of(Key key) {
  const auto* found = std::ranges::find(read_versions, key, &Versions::key);
  return found == read_versions.end() ? nullptr : found;
}

std::string_view Reader::take(std::int64_t size) {
  ok = ok && size >= 0 && size <= std::ssize(rest);
  const auto taken = rest.substr(0, ok ? static_cast<std::size_t>(size) : 0);
  rest.remove_prefix(taken.size());
  return taken;
}

std::int64_t Reader::number(int size) {
  const auto taken = take(size);
  std::uint64_t value = !taken.empty() && (taken.front() & 0x80) != 0 ? ~std::uint64_t{0} : 0;
  for (const auto byte : taken) value = value << 8U | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(value);
}

std::uint64_t Reader::unsigned_varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint64_t>(number(1));
    value |= (byte & 0x7fU) << shift;
    if ((byte & 0x80U) == 0) return value;
  }
  ok = false;
  return 0;
}

std::int64_t Reader::varint() {
  const auto zigzag = unsigned_varint();
  return static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
}

std::int64_t Reader::length(int fixed_size) {
  const auto value =
      flexible ? static_cast<std::int64_t>(unsigned_varint() - 1) : number(fixed_size);
  // No element is shorter than a byte.
  ok = ok && value >= -1 && value <= std::ssize(rest);
  return ok ? std::max<std::int64_t>(value, 0) : 0;
}

void Reader::skip_tags() {
  for (auto left = flexible ? unsigned_varint() : 0; left > 0 && ok; --left) {
    unsigned_varint();
    take(static_cast<std::int64_t>(unsigned_varint()));
  }
}

Writer& Writer::raw(std::string_view bytes) {
  out += bytes;
  return *this;
}

Writer& Writer::number(std::int64_t value, int size) {
  for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) out += static_cast<char>(value >> shift);
  return *this;
}

Writer& Writer::unsigned_varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
  return *this;
}

Writer& Writer::varint(std::int64_t value) {
  return unsigned_varint(static_cast<std::uint64_t>(value) << 1U ^
                         static_cast<std::uint64_t>(value >> 63));
}

Writer& Writer::length(std::int64_t value, int fixed_size) {
  return flexible ? unsigned_varint(static_cast<std::uint64_t>(value) + 1)
                  : number(value, fixed_size);
}

Header Header::of(std::string_view request) {
  Reader in{request};
  in.take(4);
  return {static_cast<Key>(in.int16()), in.int16(), in.int32()};
}

bool Header::is_readable() const {
  const auto* versions = versions_of(key);
  return versions != nullptr && version >= versions->oldest && version <= versions->newest;
}

bool Header::is_flexible() const {
  const auto* versions = versions_of(key);
  return versions != nullptr && version >= versions->flexible_from;
}

// The client's id keeps the old encoding in every version.
Reader Header::request_body(std::string_view message) const {
  Reader in{message};
  in.take(12);
  in.text();
  in.flexible = is_flexible();
  in.skip_tags();
  return in;
}

Reader Header::reply_body(std::string_view message) const {
  Reader in{message, is_flexible()};
  in.take(8);
  if (key != Key::api_versions) in.skip_tags();
  return in;
}

std::string Header::request(std::string_view body) const {
  Writer head;
  head.number(static_cast<int>(key), 2).number(version, 2).number(correlation, 4).text("squall");
  head.flexible = is_flexible();
  return Writer().bytes(head.no_tags().raw(body).out).out;
}

std::string Header::reply(std::string_view body) const {
  Writer head{is_flexible() && key != Key::api_versions};
  return Writer().bytes(head.number(correlation, 4).no_tags().raw(body).out).out;
}

void Edited::replace(std::string_view part, std::string_view with) {
  if (part == with) return;
  const auto before = static_cast<std::size_t>(part.data() - rest_.data());
  out_.append(rest_.substr(0, before)).append(with);
  rest_.remove_prefix(before + part.size());
}

std::string Edited::take() {
  out_ += std::exchange(rest_, {});
  out_.replace(0, 4, Writer().number(std::ssize(out_) - 4, 4).out);
  return std::move(out_);
}

}  // namespace squall::protocols::kafka
