#include "relay/stdio_relay.h"

#include "base/limits.h"
#include "base/text.h"
#include "protocols/mcp/mcp.h"

namespace squall::relay {

StdioRelay::StdioRelay(net::Loop& loop, tasks::CallPolicy& policy,
                       const plan::Dependency& dependency, std::string session, Ends ends,
                       std::function<void()> kill)
    : policy_(policy),
      dependency_(dependency),
      session_(std::move(session)),
      kill_(std::move(kill)),
      client_(loop, *this, std::move(ends.client), nullptr),
      input_(loop, *this, std::move(ends.server_input), nullptr),
      output_(loop, *this, std::move(ends.server_output), nullptr),
      timer_(loop, [this] { act(); }) {}

void StdioRelay::on_data(net::Stream& from, std::string_view bytes) {
  if (&from == &input_) return;
  const bool is_client = &from == &client_;
  auto& lines = is_client ? requests_ : responses_;
  while (!bytes.empty() && !killed_) {
    const auto newline = bytes.find('\n');
    const auto piece = bytes.substr(0, newline == npos ? npos : newline + 1);
    bytes.remove_prefix(piece.size());
    lines.partial += piece;
    if (lines.overlong || lines.partial.size() > limits::held_reply_bytes) {
      lines.overlong = newline == npos;
      (is_client ? input_ : client_).write(std::exchange(lines.partial, {}));
    } else if (newline != npos && is_client) {
      from_client(std::exchange(lines.partial, {}));
    } else if (newline != npos) {
      from_server(std::exchange(lines.partial, {}));
    }
  }
  act();
}

void StdioRelay::from_client(const std::string& line) {
  using Break = faults::Action::Break;
  if (trim(line).empty() || calls_.size() >= limits::open_rpcs) return input_.write(line);
  protocols::Request request{.verb = "send", .body = line, .rpc = {.session = session_}};
  request.opaque = !protocols::describe_rpc(request);
  const protocols::Request asked{
      .verb = request.verb, .path = request.path, .api = request.api, .rpc = request.rpc};
  auto handle = policy_.begin(dependency_, std::move(request), nullptr);
  if (!handle || asked.rpc.id.empty()) {
    if (handle) handle->ended({.forwarded = true});
    return input_.write(line);
  }
  calls_.erase(asked.rpc.id);
  auto& call = calls_.emplace(asked.rpc.id, Call{std::move(*handle), asked}).first->second;
  const auto& action = call.handle.action;
  call.end.forwarded = action.forwards();
  if (action.forwards()) return input_.write(line);
  call.due = monotonic_now() + action.delay;
  if (action.breaks == Break::reset) call.then = Call::Then::die;
  if (action.breaks != Break::refusal) return;
  call.then = Call::Then::send;
  call.line = protocols::rpc_refusal(action.refusal, asked.rpc) + "\n";
  call.end = {.outcome = Outcome::error,
              .detail = protocols::describe_response(asked, call.line).detail};
}

void StdioRelay::from_server(const std::string& line) {
  const auto id = calls_.empty() ? std::nullopt : protocols::response_id(line);
  const auto found = id ? calls_.find(*id) : calls_.end();
  if (found == calls_.end() || !found->second.end.forwarded || !found->second.line.empty())
    return client_.write(line);
  auto& call = found->second;
  const auto& action = call.handle.action;
  const auto reply = protocols::describe_response(call.request, line);
  call.handle.answered(reply);
  call.then =
      action.breaks == faults::Action::Break::lose_reply ? Call::Then::die : Call::Then::send;
  call.due = monotonic_now() + action.delay + action.event_delay;
  call.line = line;
  call.end.outcome = reply.failed ? Outcome::error : Outcome::ok;
  call.end.detail = reply.detail;
  if (const auto text = action.rewrites ? call.handle.rewritten(reply.body) : std::nullopt) {
    call.line = protocols::with_tool_text(line, *text) + "\n";
    call.end.outcome = Outcome::garbled;
  }
  if (action.stream && call.then == Call::Then::send) break_reply(call);
  // So that it keeps its place among the lines that follow it.
  act();
}

// A pipe has no stream for one reply: where that would end, the server's whole output does.
void StdioRelay::break_reply(Call& call) {
  using Mode = plan::Stream::Mode;
  call.handle.fired(plan::FaultKind::stream);
  switch (call.handle.action.stream->mode) {
    case Mode::cut:
    case Mode::reset: call.then = Call::Then::die; break;
    case Mode::stall: call.then = Call::Then::wait; break;
    case Mode::pings_only: call.then = Call::Then::ping; break;
    case Mode::error_event:
      call.line = protocols::rpc_refusal({}, call.request.rpc) + "\n";
      call.end.outcome = Outcome::error;
      break;
    case Mode::garbage:
      call.line = std::string(first_bytes(call.line, call.line.size() / 2)) + "\n";
      call.end.outcome = Outcome::garbled;
      call.end.stream_cut = true;
  }
}

void StdioRelay::act() {
  const auto now = monotonic_now();
  std::optional<Duration> next;
  for (auto place = calls_.begin(); place != calls_.end() && !killed_;) {
    auto& call = place->second;
    if (call.then == Call::Then::ping && call.due <= now) {
      if (!responses_.overlong) client_.write(protocols::rpc_ping(), "\n");
      call.due = now + limits::ping_interval;
    }
    if (call.then == Call::Then::wait || call.due > now || responses_.overlong) {
      if (call.then != Call::Then::wait && call.due > now)
        next = std::min(call.due, next.value_or(call.due));
      ++place;
    } else if (call.then == Call::Then::die) {
      killed_ = true;
      end_calls(Outcome::reset);
      kill_();
    } else {
      call.handle.ended(call.end);
      client_.write(call.line);
      place = calls_.erase(place);
    }
  }
  if (next) timer_.at(*next);
  regulate();
}

void StdioRelay::end_calls(Outcome outcome) {
  for (auto& [id, call] : calls_) {
    tasks::CallEnd end{.outcome = outcome, .forwarded = call.end.forwarded};
    if (outcome == Outcome::abandoned && call.then == Call::Then::send)
      end.due_in = call.due - monotonic_now();
    call.handle.ended(std::move(end));
  }
}

void StdioRelay::on_end(net::Stream& from, net::Stream::End end) {
  if (&from == &client_) {
    // A client that has only finished sending still gets its responses.
    input_.write(std::exchange(requests_.partial, {}));
    input_.finish();
    end_calls(Outcome::abandoned);
    if (end != net::Stream::End::closed) output_.close();
  } else if (&from == &output_) {
    output_.close();
    if (!killed_) client_.write(std::exchange(responses_.partial, {}));
  }
  regulate();
}

void StdioRelay::on_drained(net::Stream& /*from*/) { regulate(); }

void StdioRelay::regulate() {
  client_.pause(input_.congested() && input_.is_open());
  output_.pause(client_.congested());
  if (output_.is_open() || (client_.congested() && client_.is_open())) return;
  end_calls(Outcome::reset);
  timer_.cancel();
  calls_.clear();
  input_.close();
  client_.close();
}

}  // namespace squall::relay
