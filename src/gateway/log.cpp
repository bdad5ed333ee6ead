#include "gateway/log.h"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <boost/json/serialize.hpp>

#include "base/json_fields.h"

namespace squall::gateway {
namespace {

spdlog::logger& logger() {
  struct Sink {
    // The pool goes first, so that its thread has written every line before the logger is freed.
    std::shared_ptr<spdlog::async_logger> logger;
    std::shared_ptr<spdlog::details::thread_pool> pool;
  };
  static const auto sink = [] {
    constexpr std::size_t waiting_lines = 1024;
    Sink made{.pool = std::make_shared<spdlog::details::thread_pool>(waiting_lines, 1)};
    made.logger = std::make_shared<spdlog::async_logger>(
        "squall", std::make_shared<spdlog::sinks::stderr_sink_mt>(), made.pool,
        spdlog::async_overflow_policy::overrun_oldest);
    made.logger->set_pattern("%v");
    return made;
  }();
  return *sink.logger;
}

}  // namespace

std::string json_object(const plan::Pairs& fields) {
  boost::json::object object;
  for (const auto& [name, value] : fields) object[name] = json::write(value);
  return boost::json::serialize(object);
}

void log(Level level, std::string_view event, const plan::Pairs& fields) {
  plan::Pairs line{
      {"time", utc_now()}, {"level", std::string(word(level))}, {"event", std::string(event)}};
  line.insert(line.end(), fields.begin(), fields.end());
  const auto text = json_object(line);
  logger().log(spdlog::level::info, spdlog::string_view_t(text));
}

}  // namespace squall::gateway
