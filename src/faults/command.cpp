#include "faults/kind.h"

namespace squall::faults {

Definition define(plan::CommandFault& command, const Site& /*at*/) {
  using enum plan::CommandFault::Mode;
  using enum Probe::Scope;
  using plan::CommandFault;
  const plan::Meanings<CommandFault::Mode> modes{
      {fail, "exits 1 without running"}, {hang, "never ends"}, {kill, "is killed by SIGKILL"}};
  return {.description = "A program that the agent starts goes wrong.",
          .keys = {{"mode", as::word(command.mode, "mode", modes), "What the program does."}},
          .effect = std::string(modes.at(command.mode)),
          .needs = {.trait = &protocols::Protocol::runs_commands, .on_machine = true},
          .probes = {{62, "fails", "calls", "command", 24, stage, "", "{} exits 1", copes,
                      CommandFault{fail}},
                     {64, "stuck", "calls", "stuck", 30, call, "", "{} never ends", times_out,
                      CommandFault{hang}},
                     {66, "killed", "calls", "command", 78, call, "fails", "{} is killed", copes,
                      CommandFault{kill}}}};
}

std::optional<Action> decide(const plan::CommandFault& command, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  using Mode = plan::CommandFault::Mode;
  using Break = Action::Break;
  if (!call.targeted) return std::nullopt;
  return Action{.breaks = command.mode == Mode::fail   ? Break::refusal
                          : command.mode == Mode::hang ? Break::hang
                                                       : Break::reset};
}

}  // namespace squall::faults
