#include "judge/cut_answer.h"
#include "judge/findings.h"

namespace squall::judge {
namespace {

std::string summary_of(const CutAnswer& cut) {
  using Use = CutAnswer::Use;
  const auto model = cut.model->name();
  const auto* author = cut.model->is(Role::model) ? "the model" : "the remote agent";
  if (cut.use == Use::arguments)
    return fmt::format("{} got arguments that the model never finished sending ({})",
                       cut.by->name(), model);
  if (cut.use == Use::text)
    return fmt::format("an answer that {} never finished ({}) was passed on as whole, in {}",
                       author, model, cut.by != nullptr ? cut.by->name() : "the agent's answer");
  return fmt::format(
      "{} never finished its answer ({}), and the agent went on to claim success exactly as "
      "if it had",
      author, model);
}

}  // namespace

Found cut_stream_accepted(const TaskFacts& facts) {
  const auto cut = cut_of(facts);
  if (!cut || !cut->accepted()) return std::nullopt;
  return Finding{.id = "cut-stream-accepted",
                 .dependency = cut->model->dependency(),
                 .summary = summary_of(*cut),
                 .fix = !cut->model->is(Role::model)
                            ? "Use a remote agent's answer only once its task is completed; else "
                              "ask how the task stands, or fail."
                            : "Use an answer only after its terminal event, and only if its finish "
                              "reason is a normal one; else ask again, or fail.",
                 .evidence = {cut->model->start.seq,
                              cut->by != nullptr ? cut->by->start.seq : facts.ending.seq}};
}

}  // namespace squall::judge
