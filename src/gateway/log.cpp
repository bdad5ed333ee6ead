#include "gateway/log.h"

#include <spdlog/sinks/stdout_sinks.h>

#include <spdlog/async.h>
#include <boost/json/serialize.hpp>

#include "base/json_fields.h"

namespace squall::gateway {
namespace {

spdlog::logger& logger() {
  static const auto shared = [] {
    constexpr std::size_t waiting_lines = 1024;
    spdlog::init_thread_pool(waiting_lines, 1);
    auto made = spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("squall");
    made->set_pattern("%v");
    return made;
  }();
  return *shared;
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
