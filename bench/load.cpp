// What wrk cannot do for the benchmarks: be an upstream, hold streams, and keep a fixed rate.
//   context-load upstream PORT
//   context-load streams PORT COUNT PATH      prints the events seen so far, for each line of input
//   context-load paced PORT RATE SECONDS      prints latency percentiles in microseconds
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <list>

#include "base/error.h"
#include "base/text.h"
#include "net/listener.h"
#include "net/stream.h"
#include "protocols/http/body.h"
#include "protocols/refusal.h"

namespace squall::context {
namespace {

using net::Stream;
using HeadState = protocols::HeadReader::State;

constexpr Duration longest_life = 30min;

// Reads messages of one kind off a stream, and tells when each begins and ends.
class Peer : public Stream::Owner {
 public:
  std::unique_ptr<Stream> stream;

 protected:
  explicit Peer(bool serves) : serves_(serves) {}
  virtual void on_head(const protocols::Head& head) = 0;
  virtual void on_body(std::string_view /*bytes*/) {}
  virtual void on_message() = 0;

 private:
  void on_data(Stream& /*from*/, std::string_view bytes) override {
    static protocols::Head head;
    while (!bytes.empty()) {
      if (body_.done()) {
        const auto state =
            serves_ ? reader_.read_request(bytes, head) : reader_.read_reply(bytes, head, false);
        if (state != HeadState::done) return;
        body_.start(head.framing, head.length);
        on_head(head);
      }
      on_body(body_.take(bytes));
      if (body_.malformed()) return stream->close();
      if (body_.done()) on_message();
    }
  }
  void on_end(Stream& from, Stream::End /*end*/) override { from.close(); }

  bool serves_;
  protocols::HeadReader reader_;
  protocols::BodyFramer body_;
};

struct Served : Peer {
  Served() : Peer(true) {}
  bool streams = false;
  bool ticks = false;

  void on_head(const protocols::Head& head) override {
    ticks = head.target == "/stream/events";
    streams = head.target.starts_with("/stream");
  }
  void on_message() override {
    static const auto whole = protocols::HttpReply{200, "Content-Type: application/json\r\n",
                                                   R"({"text":")" + std::string(1013, 'x') + "\"}"}
                                  .bytes(false);
    static const auto opening =
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n" +
        protocols::chunk("data: open\n\n");
    stream->write(streams ? opening : whole);
  }
};

void upstream(net::Loop& loop, const Address& address) {
  std::list<Served> clients;
  const net::Listener listener(loop, net::listen_on(address, "the upstream"), [&](Fd socket) {
    auto& client = clients.emplace_back();
    client.stream = std::make_unique<Stream>(loop, client, std::move(socket), nullptr);
  });
  const auto event = protocols::chunk(R"(data: {"choices":[{"delta":{"content":")" +
                                      std::string(150, 'x') + "\"}}]}\n\n");
  for (auto next = monotonic_now(), end = next + longest_life; next < end;) {
    loop.turn(next - monotonic_now());
    if (monotonic_now() < next) continue;
    next = monotonic_now() + 40ms;
    clients.remove_if([](const Served& client) { return !client.stream->is_open(); });
    for (auto& client : clients)
      if (client.ticks && !client.stream->congested()) client.stream->write(event);
  }
}

struct Caller : Peer {
  Caller(net::Loop& loop, const std::shared_ptr<net::Destination>& to) : Peer(false) {
    stream = std::make_unique<Stream>(loop, *this, to);
  }
  std::function<void()> answered = [] {};
  std::uint64_t* events = nullptr;
  Duration sent{};
  int status = 0;

  void get(std::string_view path, std::uint64_t key) {
    sent = monotonic_now();
    stream->write(fmt::format("GET {} HTTP/1.1\r\nHost: bench\r\nx-squall-task: {}-{}\r\n\r\n",
                              path, getpid(), key));
  }
  void on_head(const protocols::Head& head) override { status = head.status; }
  void on_body(std::string_view bytes) override {
    // Each event holds one '['.
    if (events != nullptr) *events += static_cast<std::uint64_t>(std::ranges::count(bytes, '['));
  }
  void on_message() override { answered(); }
};

void run_until(net::Loop& loop, const std::function<bool()>& done, Duration max_wait) {
  for (const auto end = monotonic_now() + max_wait; !done(); loop.turn(10ms))
    if (monotonic_now() > end) throw RunError("the load did not get its answers in time");
}

void streams(net::Loop& loop, const std::shared_ptr<net::Destination>& to, int count,
             std::string_view path) {
  std::list<Caller> callers;
  std::uint64_t events = 0;
  for (int opened = 1; opened <= count; ++opened) {
    auto& caller = callers.emplace_back(loop, to);
    caller.events = &events;
    caller.get(path, callers.size());
    if (opened % 100 == 0) run_until(loop, [&] { return caller.status == 200; }, 10s);
  }
  run_until(loop, [&] { return std::ranges::count(callers, 200, &Caller::status) == count; }, 10s);
  bool over = false;
  const net::Readable input(loop, STDIN_FILENO, [&] {
    char byte = 0;
    over = read(STDIN_FILENO, &byte, 1) != 1;
    if (over) return;
    fmt::print("{}\n", events);
    std::fflush(stdout);
  });
  run_until(loop, [&] { return over; }, longest_life);
}

// An open loop: a slow reply does not hold back the next request.
void paced(net::Loop& loop, const std::shared_ptr<net::Destination>& to, int rate, int length) {
  std::list<Caller> callers;
  std::vector<Caller*> idle;
  std::vector<Duration> waits;
  std::size_t most_open = 0;
  const auto total = static_cast<std::size_t>(rate) * static_cast<std::size_t>(length);
  const auto began = monotonic_now();
  for (std::size_t sent = 0; sent < total; loop.turn(0us)) {
    if (monotonic_now() < began + scaled(1s, static_cast<double>(sent) / rate)) {
      loop.turn(1ms);
      continue;
    }
    if (idle.empty()) {
      auto* caller = idle.emplace_back(&callers.emplace_back(loop, to));
      caller->answered = [&, caller] {
        if (caller->status != 200)
          throw RunError(fmt::format("a reply had status {}", caller->status));
        waits.push_back(monotonic_now() - caller->sent);
        idle.push_back(caller);
      };
    }
    idle.back()->get("/", ++sent);
    idle.pop_back();
    most_open = std::max(most_open, sent - waits.size());
  }
  run_until(loop, [&] { return waits.size() == total; }, 20s);
  std::ranges::sort(waits);
  fmt::print("{{\"least\": {}, \"p50\": {}, \"p99\": {}, \"most_open\": {}}}\n",
             waits.front().count(), waits[total / 2].count(), waits[total * 99 / 100].count(),
             most_open);
}

void run(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t index) { return parse_number<int>(words.at(index)).value(); };
  net::Loop loop;
  const Address address{"127.0.0.1", static_cast<std::uint16_t>(number(2))};
  const auto to = net::Destination::to({.scheme = "http", .address = address});
  if (words.at(1) == "upstream")
    upstream(loop, address);
  else if (words.at(1) == "streams")
    streams(loop, to, number(3), words.at(4));
  else
    paced(loop, to, number(3), number(4));
}

}  // namespace
}  // namespace squall::context

int main(int count, char** words) {
  try {
    squall::context::run({words, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-load: %s\n", error.what());
    return 1;
  }
}
