#include "relay/relay.h"

#include <algorithm>

#include "base/limits.h"

// The connection: its bytes in both directions, back pressure, and how it ends.
namespace squall::relay {

Relay::Relay(Port& port, Fd client, std::shared_ptr<const net::Destination> server, Cluster cluster)
    : Session(port, std::move(client)),
      codec_(port.route->protocol().make_codec(*this)),
      server_(port.loop, *this, std::move(server)),
      cluster_(std::move(cluster)) {}

Relay::Relay(Port& port, Fd client, ServerProcess server)
    : Session(port, std::move(client)),
      codec_(port.route->protocol().make_codec(*this)),
      server_(port.loop, *this, std::move(server.output), nullptr),
      process_input_(port.loop, *this, std::move(server.input), nullptr),
      kill_(std::move(server.kill)) {}

void Relay::on_data(net::Stream& from, std::string_view bytes) {
  if (&from == &process_input_ || (&from == &client_ && reset_ != Reset::none)) return;
  heard_ = port_.loop.now();
  spoke_last_ = spoke_last_ && &from == &client_;
  input_ = bytes;
  codec_->feed(&from == &client_ ? Side::client : Side::server, bytes);
  input_ = {};
  flush();
}

void Relay::on_end(net::Stream& from, net::Stream::End end) {
  using End = net::Stream::End;
  heard_ = port_.loop.now();
  if (&from == &client_) lose_client(Outcome::abandoned);
  if (&from != &server_) return flush();
  if (end == End::unreachable) {
    unreachable(from.failure().text);
    client_.reset();
    return close(Outcome::unreachable, from.failure());
  }
  // An upstream that has finished sending may still reset the connection.
  if (end == End::closed || !from.peer_finished()) codec_->closed(Side::server);
  std::erase_if(to_client_.held, [](const Piece& piece) { return piece.repeats; });
  if (end == End::closed) return flush();
  client_.reset();
  close(Outcome::reset);
}

// Errors that nobody is left to see say nothing of the dependency's health.
void Relay::count(Tally tally, std::uint64_t amount) {
  auto& counters = *port_.route->counters;
  if (tally == Tally::call) counters.calls.fetch_add(amount, std::memory_order_relaxed);
  if (tally == Tally::not_understood) counters.opaque += amount;
  if (tally == Tally::error && !client_lost_) counters.count(blast::Problem::error);
  if (tally == Tally::rejection) counters.count(blast::Problem::rejected);
}

void Relay::pass(Side to, std::string_view bytes) {
  if (outbox(to).held.empty()) return overtake(to, bytes);
  if (!bytes.empty()) hold(to, {.bytes = std::string(bytes)});
}

// Messages that lie next to each other in the read buffer are written from there.
void Relay::overtake(Side to, std::string_view bytes) {
  if (bytes.empty() || (to == Side::client && reset_ != Reset::none)) return;
  if (paced_ && to == Side::client) return paced_->schedule.add(0us, std::string(bytes));
  auto& out = outbox(to);
  const bool in_input = std::less_equal()(input_.data(), bytes.data()) &&
                        std::less()(bytes.data(), input_.data() + input_.size());
  if (in_input && out.run.data() + out.run.size() == bytes.data())
    return void(out.run = {out.run.data(), out.run.size() + bytes.size()});
  out.copied += std::exchange(out.run, in_input ? bytes : std::string_view());
  if (!in_input) out.copied += bytes;
}

void Relay::finish() {
  write_out();
  server_input().finish();
}

protocols::NegotiatedTls Relay::tls_settings() {
  const auto& negotiated = port_.route->negotiated;
  return negotiated ? negotiated->settings : protocols::NegotiatedTls{};
}

void Relay::start_tls(Side with) {
  const auto& route = *port_.route;
  if (!route.negotiated) return;
  write_out();
  if (with == Side::client) return client_.accept_tls(route.negotiated->with_client.get());
  server_.connect_tls(route.negotiated->with_server.get(), route.dependency.upstream.address.host,
                      route.negotiated->settings.check == protocols::NegotiatedTls::Check::host);
}

void Relay::unreachable(const std::string& why) {
  ++port_.route->counters->unreachable;
  count(Tally::error, 1);
  port_.policy.unreachable(port_.route->dependency, why);
}

std::optional<Address> Relay::address_of_peer(int node, const Address& server) {
  const auto port = cluster_.listeners->port_for(port_.route, node, server);
  return port ? std::optional(Address{cluster_.host, *port}) : std::nullopt;
}

void Relay::hold(Side to, Piece piece) {
  if (to == Side::client && reset_ != Reset::none) return;
  auto& out = outbox(to);
  out.held_bytes += piece.bytes.size();
  auto place = out.held.end();
  if (to == Side::client && codec_->status().any_order)
    while (place != out.held.begin() && std::prev(place)->due > piece.due) --place;
  out.held.insert(place, std::move(piece));
  release(to);
}

// What a client sent before it left reaches the server without further delay.
void Relay::release(Side to) {
  auto& out = outbox(to);
  const auto may_go = [&](const Piece& piece) {
    if (to == Side::server) return client_lost_ || piece.due <= monotonic_now();
    return reset_ == Reset::none && piece.due <= monotonic_now() && !codec_->status().amid_reply &&
           (!paced_ || piece.calls.empty());
  };
  while (!out.held.empty() && may_go(out.held.front())) {
    auto piece = std::move(out.held.front());
    out.held.pop_front();
    out.held_bytes -= piece.bytes.size();
    if (to == Side::client && !piece.resets && piece.calls.size() == 1)
      start_pacing(piece.calls[0]);
    if (!piece.resets || to == Side::server) overtake(to, piece.bytes);
    if (piece.resets && reset_ == Reset::none) reset_ = Reset::due;
    complete(to, piece);
    piece.due = monotonic_now() + limits::ping_interval;
    if (piece.repeats && !server_.peer_finished()) hold(to, std::move(piece));
  }
}

void Relay::write_out() {
  for (const auto to : {Side::server, Side::client})
    if (auto& out = outbox(to); !out.copied.empty() || !out.run.empty()) {
      spoke_last_ = spoke_last_ || to == Side::server;
      (to == Side::client ? client_ : server_input())
          .write(std::exchange(out.copied, {}), std::exchange(out.run, {}));
    }
}

void Relay::flush() {
  if (gone()) return;
  release(Side::server);
  release(Side::client);
  write_out();
  if (paced_) send_paced();
  if (reset_ != Reset::due) return regulate();
  reset_ = Reset::done;
  to_client_ = {};
  report_open_calls(Outcome::reset);
  // A process has no connection that could be reset, so it dies.
  if (kill_) {
    kill_();
  } else {
    client_.reset();
    lose_client(Outcome::reset);
  }
  flush();
}

// Closes the connection if it is over. Otherwise sets the timer, and slows whoever is too fast.
void Relay::regulate() {
  const auto status = codec_->status();
  const bool client_behind = client_.is_open() && client_.congested();
  const bool server_behind = server_input().is_open() && server_input().congested();
  const bool pacing = paced_ && !paced_->schedule.empty();
  const bool all_sent = !client_behind && ((to_client_.held.empty() && !pacing) || abandoned_);
  // A busy client is between calls only at the moment when it is answered.
  if ((all_sent && (server_.peer_finished() || (draining_ && status.idle))) ||
      (paced_ && paced_->schedule.cut_off() && !pacing && !client_behind))
    return close(Outcome::reset);

  auto due = to_server_.held.empty() ? Duration::max() : to_server_.held.front().due;
  if (pacing)
    due = std::min(due, paced_->schedule.next());
  else if (!to_client_.held.empty() && !status.amid_reply && !paced_)
    due = std::min(due, to_client_.held.front().due);
  if (due != Duration::max()) timer_.at(due);

  const auto held = to_client_.held_bytes + (paced_ ? paced_->schedule.size() : 0);
  server_.pause(client_behind || (held > limits::held_reply_bytes && !status.amid_reply));
  // A client that reads no replies may go on sending, as clients that pipeline rely on that.
  client_.pause(server_behind || to_server_.held_bytes > limits::held_reply_bytes || status.full ||
                std::max({calls_.size(), to_client_.held.size(), to_server_.held.size()}) >
                    limits::open_calls);
}

// The server is heard out, as its replies say what became of the client's last writes.
void Relay::lose_client(Outcome outcome) {
  const bool first = !std::exchange(client_lost_, true);
  release(Side::server);
  end_pacing();
  abandoned_ = !client_.is_open() || !codec_->status().may_await_reply;
  if (abandoned_) report_open_calls(outcome);
  if (first) codec_->closed(Side::client);
}

void Relay::close(Outcome outcome, const net::Failure& failure) {
  if (gone()) return;
  report_open_calls(outcome, failure);
  for (auto& [id, call] : calls_)
    if (call.once_sent)
      call.handle.answered({.result = protocols::Reply::Result::refused,
                            .failed = true,
                            .messages = std::move(call.once_sent->messages)});
  timer_.cancel();
  server_.close();
  process_input_.close();
  leave();
}

void Relay::sweep() {
  const bool stuck = kill_ ? !client_.is_open()
                           : client_lost_ || (codec_->status().amid_request && !client_.paused());
  if (stuck && silence() > limits::request_silence) return close(Outcome::reset);
  if (silence() > limits::unanswered_bytes) {
    end_pacing();
    const auto awaits_reply = [](const auto& entry) {
      const auto& action = entry.second.handle.action;
      return action.delay + action.event_delay > 0us || action.network;
    };
    if (std::ranges::none_of(calls_, awaits_reply)) codec_->quiet();
  }
  if (draining_) flush();
}

// A connection that was heard from in this turn of the loop may be about to relay a reply.
void Relay::drain(bool now) {
  draining_ = true;
  if (now && silence() > 0us) flush();
}

// A stdio server is one of the agent's own processes.
bool Relay::awaits_upstream() const {
  if (kill_ || client_lost_) return false;
  bool only_idles = false;
  for (const auto& [id, call] : calls_) {
    if (call.awaited && !call.handle.idles) return true;
    only_idles = only_idles || call.awaited;
  }
  return port_.route->protocol().has_heartbeats || (spoke_last_ && !only_idles);
}

void Relay::review() {
  codec_->review();
  flush();
}

}  // namespace squall::relay
