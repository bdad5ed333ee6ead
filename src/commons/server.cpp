#include "commons/server.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "commons/intake.h"
#include "commons/reply.h"

namespace squall::commons {
namespace {

Refused too_large(const Request& request) {
  return {413, fmt::format("the body is over this route's limit of {} KiB",
                           request.body_limit() / limits::kib)};
}

// What can be answered from the head alone.
std::optional<Reply> screen(const protocols::Head& head) {
  if (head.target.substr(0, head.target.find('?')) == "/healthz")
    return typed_reply(200, "text/plain", "ok\n");
  const Request request(head);
  if (!request.route) return refusal(not_found(), request.place);
  if (request.wrong_method) {
    auto reply = refusal({405, fmt::format("this route takes {}", request.route->method)});
    reply.fields += fmt::format("Allow: {}\r\n", request.route->method);
    return reply;
  }
  const bool unsized = head.framing == protocols::Framing::chunked;
  if (head.length > request.body_limit() || (unsized && request.body_limit() == 0))
    return refusal(too_large(request));
  return std::nullopt;
}

}  // namespace

Server::Server(net::Loop& loop, Options options)
    : loop_(loop),
      options_(std::move(options)),
      rate_limiter_(options_.writes_a_minute),
      intake_timer_(loop,
                    [this] { intake_.offer([this](Connection& own) { take_in_more(own); }); }),
      pages_(options_.ledger, limits::page_threads, limits::commons_connections),
      searches_(options_.ledger, limits::search_threads, limits::waiting_jobs),
      writes_(options_.ledger, 1, limits::waiting_jobs),
      removals_(options_.ledger, 1, limits::waiting_jobs),
      intake_(options_.ledger, 1, 1) {
  auto socket = net::listen_on(options_.listen, "the commons (--listen)");
  Connection(options_.ledger, limits::ledger_wait).get();
  http_.emplace(loop, std::move(socket),
                net::HttpServer::Handlers{
                    .screen = screen,
                    .handle = [this](const auto& head, auto body,
                                     const auto& respond) { handle(head, body, respond); },
                    .admit = [this](const auto& head, const auto& decide) { admit(head, decide); },
                    .max_wait = limits::commons_request},
                limits::commons_connections);
  intake_timer_.at(0us);
}

// An upload is read only once its token is known to be good, and within its rate limit.
void Server::admit(const protocols::Head& head, const Done& decide) {
  if (head.method != "POST") return decide(std::nullopt);
  const Request request(head);
  const auto check = [this, request](Database& database) -> std::optional<Reply> {
    const auto id = authorize(database, request).token->holder.token;
    if (const auto wait = rate_limiter_.wait_for(id, monotonic_now()))
      throw Refused(
          429,
          fmt::format("a token may write {} a minute", counted(options_.writes_a_minute, "time")),
          *wait);
    return std::nullopt;
  };
  send_to(pages_, request, check, decide);
}

void Server::handle(const protocols::Head& head, std::string_view body,
                    const net::HttpServer::Respond& respond) {
  const Request request(head);
  if (body.size() > request.body_limit()) return respond(refusal(too_large(request)));
  send_to(
      lane_of(*request.route), request,
      [this, request, body = std::string(body)](Database& database) {
        auto authorized = authorize(database, request);
        authorized.body = body;
        authorized.intake_project = options_.project;
        return request.route->answer(authorized);
      },
      [respond](const auto& reply) { respond(*reply); });
}

Lane& Server::lane_of(const Route& route) {
  if (route.lane == Route::Lane::searches) return searches_;
  if (route.lane == Route::Lane::writes) return writes_;
  return route.lane == Route::Lane::removals ? removals_ : pages_;
}

void Server::send_to(Lane& lane, const Request& request, Work work, const Done& done) {
  const Refused busy(503, "the commons is busy; try again", 1s);
  const auto stale_at = monotonic_now() + limits::ledger_wait;
  const bool taken = lane.offer([=, this, work = std::move(work)](Connection& connection) {
    std::optional<Reply> reply;
    try {
      // Skip requests that have waited too long: their clients have probably given up.
      reply = monotonic_now() > stale_at ? refusal(busy, request.place) : work(connection.get());
    } catch (const Refused& refused) {
      reply = refusal(refused, request.place);
    } catch (const ledger::Unavailable& error) {
      connection.close();
      options_.log_error("ledger-unavailable", error.what());
      reply = refusal({503, "the commons cannot reach its ledger; try again", 1s}, request.place);
    } catch (const std::exception& error) {
      connection.close();
      options_.log_error("request-failed", error.what());
      reply = refusal({500, "the commons failed; its log says why"}, request.place);
    }
    loop_.post([this, done, reply = std::move(reply)] {
      --unanswered_;
      done(reply);
    });
  });
  if (taken)
    ++unanswered_;
  else
    done(refusal(busy, request.place));
}

void Server::take_in_more(Connection& connection) {
  Duration pause = limits::intake_interval;
  try {
    // Pause briefly even during a backlog, so that readers can get SQLite's lock.
    auto& database = connection.get();
    if (take_in(database, options_.project) || reindex(database)) pause /= 10;
    intake_failing_ = false;
  } catch (const std::exception& error) {
    connection.close();
    if (!std::exchange(intake_failing_, true)) options_.log_error("intake-failed", error.what());
  }
  loop_.post([this, pause] { intake_timer_.after(pause); });
}

}  // namespace squall::commons
