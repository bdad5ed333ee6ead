#include "judge/cut_answer.h"
#include "judge/findings.h"

namespace squall::judge {

Found cut_stream_accepted(const TaskFacts& facts) {
  const auto cut = cut_of(facts);
  if (!cut || !cut->accepted()) return std::nullopt;
  return Finding{
      .id = "cut-stream-accepted",
      .dependency = cut->model->start->name.dependency,
      .summary = describe(*cut),
      .fix =
          "Use an answer only after its terminal event, and only if its finish reason is a normal "
          "one; else ask again, or fail.",
      .evidence = {cut->model->start.seq,
                   cut->by != nullptr ? cut->by->start.seq : facts.ending.seq}};
}

}  // namespace squall::judge
