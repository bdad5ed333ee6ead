#include "cli/admin_client.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/map_to.h"
#include "base/text.h"
#include "cli/flags.h"
#include "commons/token.h"
#include "gateway/token.h"

namespace squall::cli {
namespace {

constexpr Duration max_wait = 30s;

std::string error_in(const net::HttpResponse& response) {
  try {
    const auto error = json::from_text<gateway::Failure>(response.body, "the body").error;
    if (!error.empty()) return join(map_to<std::string>(split(error, '\n'), printable), "\n");
  } catch (const UsageError&) {
    return fmt::format("the admin address answered {}, but is not a squall gateway. Check --admin.",
                       response.status);
  }
  return fmt::format("the gateway answered {}", response.status);
}

}  // namespace

Option admin_option() {
  return {"--admin", "HOST:PORT",
          fmt::format("The gateway's admin address (default {})", gateway::default_admin)};
}

Address admin_address(const Arguments& arguments) {
  return given_address(arguments, "--admin", gateway::default_admin);
}

AdminClient::AdminClient(const Arguments& arguments)
    : address_(admin_address(arguments)),
      token_(gateway::callers_token(state_folder_of(arguments)).value_or("")) {}

net::HttpResponse AdminClient::send(const std::string& method, const std::string& target,
                                    const std::string& body) {
  auto response = net::fetch({method, "http://" + address_.text() + target, body, token_,
                              limits::stored_result_bytes, max_wait},
                             [this] { waiter_.turn(0us); });
  if (response.status == 0)
    throw RunError(
        "cannot reach a gateway at {}: {}. Start `squall serve`, or give its address with --admin.",
        address_.text(), response.failure);
  if ((response.status == 401 || response.status == 403) && commons::looks_like_token(token_))
    throw UsageError(error_in(response) +
                     ". Use another token, or unset SQUALL_TOKEN to use .squall/admin.token.");
  if (response.status == 401)
    throw UsageError(
        "{}. Set SQUALL_ADMIN_TOKEN, or run this in the folder where `squall serve` wrote "
        ".squall/admin.token.",
        token_.empty() ? "there is no admin token" : "the gateway refused the admin token");
  if (response.status >= 500) throw RunError(error_in(response));
  if (response.status >= 300) throw UsageError(error_in(response));
  return response;
}

std::string experiment_route(const std::string& name, std::string_view action) {
  if (name.empty()) throw UsageError("an experiment's name cannot be empty");
  return fmt::format("/v1/experiments/{}/{}", percent_encode(name), action);
}

std::string describe(const gateway::ArmedState& state) {
  // Tasks that never meet the fault use up none of `max_tasks`.
  const auto of_most =
      state.treated > state.max_tasks ? "" : fmt::format(" of {}", state.max_tasks);
  return printable(
      fmt::format("{}: {}{} treated, {} control, {} open, {} bad; {}", state.experiment,
                  state.treated, of_most, state.controls, state.open, state.bad,
                  state.stopped_by.empty()
                      ? fmt::format("armed by {}, {} left", state.by,
                                    show(std::chrono::ceil<std::chrono::seconds>(state.left)))
                      : "finishing: " + state.stopped_by));
}

}  // namespace squall::cli
