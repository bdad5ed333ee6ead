#include "gateway/gateway.h"

#include <malloc.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>
#include <future>

#include "base/error.h"
#include "base/version.h"
#include "gateway/admin.h"
#include "gateway/log.h"
#include "gateway/token.h"
#include "ledger/ledger.h"
#include "loader/load.h"

namespace squall::gateway {
namespace {

// Time for a busy broker connection to reach a gap between commands, so that closing it loses no
// reply.
constexpr Duration time_for_last_reply = 250ms;

// Before any thread starts, so that all of them inherit the mask.
Fd catch_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    sigaddset(&set, number);
    signal(number, SIG_DFL);
  }
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Fd(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
}

std::shared_ptr<const plan::Plan> load(const std::string& file) {
  return std::make_shared<const plan::Plan>(loader::load(file, loader::Use::serve));
}

class Gateway {
 public:
  Gateway(const Options& options, const std::shared_ptr<const plan::Plan>& plan,
          const std::string& token)
      : options_(options),
        workers_(options.threads),
        access_(
            token,
            options.ledger.empty() ? ledger::default_ledger(plan->state_folder()) : options.ledger,
            options.project),
        admin_(loop_, listeners_, experiments_, access_) {
    if (options.takeover) sockets_.take_over(options.admin, token);
    server_.emplace(loop_, sockets_.listen(options.admin, "the admin API (--admin)"),
                    admin_.handlers(), limits::admin_connections);
    apply(prepare_routing(plan, {}, sockets_));
    sockets_.finish();
    if (ledger::is_postgres(options.ledger)) experiments_.join_fleet(options.ledger, options.admin);
    handover_.emplace(
        loop_, options.admin,
        Handover::Hooks{[this](std::string_view given) { return access_.is_admin(given); },
                        [this] { return listening_sockets(); },
                        [this] { begin_draining("a new gateway took over", true); }});
    sampler_.after(1s);
    log(Level::info, "started",
        {{"version", std::string(version())},
         {"admin", options.admin.text()},
         {"threads", std::to_string(options.threads)}});
  }

  void run() {
    while (!drain_until_) loop_.turn(1min);
    handover_.reset();
    if (!replaced_ && experiments_.plan().has_front()) give_notice();
    listeners_.close_entry();
    while (!replaced_ && listeners_.entry_busy() && monotonic_now() < *drain_until_)
      loop_.turn(10ms);
    listeners_.close();
    // A broker's client cannot be told to move to the new gateway, and takes a close for a failure.
    if (replaced_) await_connections(*drain_until_);
    listeners_.drain_brokers();
    if (replaced_) await_connections(monotonic_now() + time_for_last_reply);
    while ((listeners_.connections() > 0 && monotonic_now() < *drain_until_) ||
           !experiments_.idle())
      loop_.turn(10ms);
    // Whoever waits for an experiment's result gets a moment to fetch it.
    for (const auto until = monotonic_now() + 300ms; had_experiments_ && monotonic_now() < until;)
      loop_.turn(10ms);
    log(Level::info, "stopped", {{"connections_cut", std::to_string(listeners_.connections())}});
  }

 private:
  // The proxy at `front` gets time to see its health checks fail, before any port closes.
  void give_notice() {
    listeners_.retire();
    const auto until = monotonic_now() + limits::drain_notice;
    while (monotonic_now() < std::min(until, *drain_until_)) loop_.turn(10ms);
  }

  // A second signal may move `until`.
  void await_connections(const Duration& until) {
    while (listeners_.connections() > 0 && monotonic_now() < until) loop_.turn(10ms);
  }

  void apply(Routing routing) {
    listeners_.open(routing);
    const auto& spans = routing.plan->gateway.spans;
    if (std::exchange(span_address_, spans) != spans) span_server_.reset();
    if (routing.spans)
      span_server_.emplace(loop_, std::move(routing.spans), admin_.span_handlers(),
                           limits::span_connections);
    experiments_.use(routing.plan);
    // Only now are calls' keys remembered, which keeps a task under way out of a later experiment.
    listeners_.start_accepting();
    for (const auto& dependency : experiments_.dependencies())
      log(Level::info, "listening",
          {{"dependency", dependency.name},
           {"listen", dependency.listen},
           {"upstream", dependency.upstream}});
  }

  // The file is read, and its names looked up, on another thread: this one must be free to halt.
  void begin_reload() {
    reload_again_ = reloading_.valid();
    if (reload_again_) return;
    auto in_use = listeners_.in_use();
    in_use.spans = span_address_;
    reloading_ = std::async(std::launch::async, [this, in_use = std::move(in_use)] {
      return prepare_routing(load(options_.file), in_use, sockets_);
    });
    reload_timer_.after(1ms);
  }

  void finish_reload() {
    if (drain_until_) return;
    if (reloading_.wait_for(0s) != std::future_status::ready) return reload_timer_.after(5ms);
    try {
      apply(reloading_.get());
      admin_.last_reload_worked = true;
      log(Level::info, "reloaded");
    } catch (const std::exception& error) {
      admin_.last_reload_worked = false;
      log(Level::error, "reload-failed", {{"reason", error.what()}, {"kept", "the old file"}});
    }
    if (reload_again_) begin_reload();
  }

  std::vector<int> listening_sockets() const {
    auto sockets = listeners_.sockets();
    sockets.push_back(server_->socket());
    if (span_server_) sockets.push_back(span_server_->socket());
    return sockets;
  }

  void begin_draining(const std::string& why, bool replaced) {
    if (drain_until_) return;
    log(Level::info, "draining", {{"reason", why}});
    drain_until_ = monotonic_now() + options_.drain;
    admin_.draining = true;
    had_experiments_ = !experiments_.idle();
    replaced_ = replaced;
    if (replaced) server_->stop_listening();
    if (span_server_) span_server_->stop_listening();
    experiments_.shut_down(why);
  }

  void on_signal() {
    signalfd_siginfo received{};
    if (read(signals_.get(), &received, sizeof received) <= 0) return;
    if (received.ssi_signo == SIGHUP) return drain_until_ ? void() : begin_reload();
    if (drain_until_) drain_until_ = 0us;
    begin_draining("the gateway was shut down", false);
  }

  const Options& options_;
  Sockets sockets_;
  Fd signals_ = catch_signals();
  net::Loop loop_;
  net::Readable watch_{loop_, signals_.get(), [this] { on_signal(); }};
  Workers workers_;
  Listeners listeners_{workers_};
  Experiments experiments_{loop_, workers_, listeners_, options_.ledger};
  AdminAccess access_;
  Admin admin_;
  std::optional<net::HttpServer> server_;
  std::optional<net::HttpServer> span_server_;
  std::optional<Address> span_address_;
  std::optional<Handover> handover_;
  net::Timer sampler_{loop_, [this] {
                        listeners_.sample();
                        sampler_.after(1s);
                      }};
  std::future<Routing> reloading_;
  net::Timer reload_timer_{loop_, [this] { finish_reload(); }};
  bool reload_again_ = false;
  std::optional<Duration> drain_until_;
  bool had_experiments_ = false;
  bool replaced_ = false;
};

}  // namespace

void serve(const Options& options) {
  // By default glibc keeps each thread's peak memory for ever. With these, large buffers go back to
  // the system when freed. Both exceed the size of a read, so relaying makes no extra system call.
  mallopt(M_MMAP_THRESHOLD, 2 * limits::read_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * limits::read_bytes);
  const auto plan = load(options.file);
  const auto token = establish_token(plan->state_folder());
  keep_salt(plan->state_folder());
  Gateway(options, plan, token).run();
}

}  // namespace squall::gateway
