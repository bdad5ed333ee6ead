#include <fmt/core.h>

#include <cstdio>

#include "base/files.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/admin_client.h"
#include "loader/load.h"
#include "route/configuration.h"

namespace squall::cli {
namespace {

ExitCode print_routes(const Arguments& arguments) {
  const auto name = *arguments.one("PROXY");
  const auto proxy = from_word<route::Proxy>(name);
  if (!proxy)
    throw UsageError("squall cannot configure \"{}\"; use one of: {}", printable(name),
                     join(all_words<route::Proxy>(), ", "));
  const auto plan = loader::load(arguments.file, loader::Use::serve);
  write_file("-", route::configuration(*proxy, route::routes_of(plan, admin_address(arguments))));
  for (const auto& note : route::notes_on(plan)) fmt::print(stderr, "note: {}\n", note);
  return ExitCode::ok;
}

}  // namespace

Command route_command() {
  return {
      .name = "route",
      .summary = "Print a proxy's configuration that keeps bystanders off squall",
      .description =
          "The proxy listens at each `front` address. It sends canaries, and the keys of "
          "`gateway.slice`, to the gateway, and all other calls straight to the upstream. While "
          "the gateway is dead, frozen or draining, its share goes straight there too.",
      .options = {{"PROXY", "PROXY", "`envoy`, `nginx`, `haproxy` or `istio`", Option::Takes::one,
                   true, one_of(all_words<route::Proxy>())},
                  admin_option()},
      .examples = {"squall route envoy > envoy.yaml",
                   "squall route haproxy --admin 10.0.0.7:7373 > haproxy.cfg"},
      .run = print_routes};
}

}  // namespace squall::cli
