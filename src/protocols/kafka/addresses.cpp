#include "protocols/kafka/addresses.h"

#include <limits>

#include "protocols/kafka/cluster.h"

namespace squall::protocols::kafka {
namespace {

// The next version names brokers after the records, so no reply could pass as it comes. That is
// only a hint, and the versions after it are for controllers.
constexpr int newest_streamed_fetch = 15;

// Reads a node's id, host and port, and returns them as the client must see them.
std::string moved_node(Reader& in, Sink& sink) {
  const auto node = in.int32();
  const std::string host(in.text());
  const auto port = in.int32();
  Writer out{in.flexible};
  out.number(node, 4);
  // An error names no node.
  if (!in.ok || node < 0 || host.empty() || port <= 0 ||
      port > std::numeric_limits<std::uint16_t>::max())
    return out.text(host).number(port, 4).out;
  const auto moved = sink.address_of_peer(node, {host, static_cast<std::uint16_t>(port)});
  if (moved) return out.text(moved->host).number(moved->port, 4).out;
  report_unseen(sink, {"squall could not open a port for one of its brokers, which the agent may "
                       "have called directly",
                       "Raise the limit on open files."});
  return out.text(host).number(port, 4).out;
}

void move_node(Reader& in, Edited& reply, Sink& sink) {
  std::string moved;
  const auto node = in.span([&] { moved = moved_node(in, sink); });
  if (in.ok) reply.replace(node, moved);
}

void rewrite_metadata(int version, Reader& in, Edited& reply, Sink& sink) {
  if (version >= 3) in.int32();
  in.each([&] {
    move_node(in, reply, sink);
    if (version >= 1) in.text();
  });
  if (version < 10) return;
  in.text();
  in.int32();
  auto& cluster = Cluster::of(sink);
  in.each([&] {
    const auto error = in.int16();
    const auto name = in.text();
    const auto id = in.take(16);
    if (in.ok && error == 0) cluster.name_topic(id, name);
    in.take(1);
    in.each([&] {
      in.take(14);
      for (int list = 0; list < 3; ++list) in.take(4 * in.count());
    });
    in.int32();
  });
}

void rewrite_coordinators(int version, Reader& in, Edited& reply, Sink& sink) {
  if (version >= 1) in.int32();
  if (version >= 4)
    return in.each([&] {
      in.text();
      move_node(in, reply, sink);
      in.int16();
      in.text();
    });
  in.int16();
  if (version >= 1) in.text();
  move_node(in, reply, sink);
}

void rewrite_cluster(int version, Reader& in, Edited& reply, Sink& sink) {
  in.take(6);
  in.text();
  if (version >= 1) in.take(1);
  in.text();
  in.int32();
  in.each([&] {
    move_node(in, reply, sink);
    in.text();
    if (version >= 2) in.take(1);
  });
}

void rewrite_share_reply(bool has_records, Reader& in, Edited& reply, Sink& sink) {
  in.take(6);
  in.text();
  if (has_records) in.int32();
  in.each([&] {
    in.take(16);
    in.each([&] {
      in.int32();
      for (int errors = has_records ? 2 : 1; errors > 0; --errors) {
        in.int16();
        in.text();
      }
      in.take(8);
      in.skip_tags();
      if (!has_records) return;
      in.bytes();
      in.each([&] { in.take(18); });
    });
  });
  in.each([&] {
    move_node(in, reply, sink);
    in.text();
  });
}

// So that the client of a newer broker chooses versions that squall can read.
void lower_versions(Reader& in, Edited& reply) {
  // The refusal of a version has the oldest layout, and the client asks again.
  if (in.int16() != 0) return;
  in.each([&] {
    const auto* known = versions_of(static_cast<Key>(in.int16()));
    const auto oldest = in.int16();
    const auto newest = in.take(2);
    if (known == nullptr || !in.ok) return;
    const auto wanted = known->key == Key::fetch ? newest_streamed_fetch : known->newest;
    if (oldest <= wanted && wanted < Reader{newest}.int16())
      reply.replace(newest, Writer().number(wanted, 2).out);
  });
}

}  // namespace

bool needs_rewriting(const Header& header) {
  switch (header.key) {
    case Key::fetch: return header.version > newest_streamed_fetch;
    case Key::produce: return header.version >= 10;
    case Key::metadata:
    case Key::find_coordinator:
    case Key::describe_cluster:
    case Key::share_fetch:
    case Key::share_acknowledge:
    case Key::api_versions: return true;
    default: return false;
  }
}

void rewrite_reply(const Header& header, Reader& in, Edited& reply, Sink& sink) {
  switch (header.key) {
    case Key::metadata: return rewrite_metadata(header.version, in, reply, sink);
    case Key::find_coordinator: return rewrite_coordinators(header.version, in, reply, sink);
    case Key::describe_cluster: return rewrite_cluster(header.version, in, reply, sink);
    case Key::api_versions: return lower_versions(in, reply);
    default: return rewrite_share_reply(header.key == Key::share_fetch, in, reply, sink);
  }
}

void rewrite_leaders(Reader& in, Edited& reply, Sink& sink) {
  for (auto left = in.flexible ? in.unsigned_varint() : 0; left > 0 && in.ok; --left) {
    const auto tag = in.unsigned_varint();
    Reader nodes{.flexible = true};
    const auto field =
        in.span([&] { nodes.rest = in.take(static_cast<std::int64_t>(in.unsigned_varint())); });
    if (tag != 0 || !in.ok) continue;
    Writer moved{true};
    auto count = nodes.count();
    for (moved.count(count); count > 0 && nodes.ok; --count) {
      moved.raw(moved_node(nodes, sink));
      moved.raw(nodes.span([&] {
        nodes.text();
        nodes.skip_tags();
      }));
    }
    in.ok = nodes.ok && nodes.rest.empty();
    if (in.ok) reply.replace(field, Writer().unsigned_varint(moved.out.size()).raw(moved.out).out);
  }
}

}  // namespace squall::protocols::kafka
