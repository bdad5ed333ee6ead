#include "infer/notices.h"

#include "base/regex.h"
#include "base/text.h"

namespace squall::infer {

bool is_receipt(std::string_view reply) {
  constexpr std::size_t longest_receipt = 200;
  static const Regex receipt(
      R"((?i)^\W*(ok\W*(true\W*)?|status\W*ok\W*)?$)"
      R"(|(\b|_)(ack|acknowledged|accepted|received|(en)?queued|pending|processing|started)\b)");
  return reply.size() <= longest_receipt && receipt.found_in(trim(reply));
}

bool announces_retry(std::string_view line) {
  static const Regex coming(
      R"((?i)retrying|will (re)?try|(retry|again|next attempt) in \d|trying again|backing off)");
  static const Regex over(R"((?i)(not|after|stopp?(ed|ing)?) retrying|g[ai]v(e|ing) up)");
  return coming.found_in(line) && !over.found_in(line);
}

}  // namespace squall::infer
