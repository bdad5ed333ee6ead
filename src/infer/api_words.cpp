#include "infer/api_words.h"

#include <algorithm>

#include "base/generated.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/vocabulary.h"

namespace squall::infer {
namespace {

// In alphabetical order, and in the singular.
constexpr std::string_view api_words =
    "access account ack action active activity add address admin agent alert alias all analytics "
    "answer api app apply appointment approval approve archive article asset assign assistant "
    "attachment audio audit auth authorize availability available backup balance basket batch "
    "billing blob block board body book booking branch bucket build bulk by cache calendar call "
    "callback campaign cancel capture card cart case catalog category change channel charge chat "
    "check checkout checkpoint claim clear client close code collection comment commit company "
    "complete completion config confirm connect connection contact container content context "
    "conversation copy count counter coupon create credit current customer dashboard data "
    "database dead deal default delayed delete delivery deploy deployment describe detail device "
    "disable dlq doc document domain done download draft edit email embed embedding enable end "
    "entity entry error escalate escalation event exchange execute execution export failed "
    "failure fallback feed feedback fetch field file filter find finish flight folder forecast "
    "form free function generate generation get graph group health healthz heartbeat "
    "history hold hook hotel id idempotency image import inbox incident index info ingest input "
    "insert intent internal introspect inventory invite invoice invoke issue item job json key "
    "label latest lead ledger letter limit line link list load location lock log login logout "
    "lookup mail me media meeting member memory merge message meta metadata method metric "
    "model moderation move name namespace new next note notification notify object offer "
    "open operation option order org organization outbox output page password patch pay payment "
    "payout pending permission ping plan point policy poll post preference preview price primary "
    "private process processing product profile progress project prompt property public publish "
    "pull purchase push put query queue quote rate read ready receipt record refresh refund "
    "register reject release remove render reply repo report request rerank reservation reserve "
    "reset resolve resource response rest restore result resume retrieve retry review revoke role "
    "room route row rpc rule run save schedule schema score search seat send service session set "
    "setting share ship shipment sign signup slot sms snapshot source speech start stat state "
    "status step stock stop storage store stream submit subscribe subscription summary sync "
    "system table tag task team template tenant test text thread ticket token tool topic trace "
    "track transaction transcription transfer translate trigger type undo unlock unsubscribe "
    "update upload upsert url usage user validate value vector verify version video view wait "
    "weather webhook work worker workflow workspace write";

bool is_listed(std::string_view word) {
  static const auto listed = split(api_words, ' ');
  const auto with_ending = [&](std::string_view plural, std::string_view singular) {
    return word.ends_with(plural) &&
           std::ranges::binary_search(
               listed, std::string(word.substr(0, word.size() - plural.size())).append(singular));
  };
  static const auto endpoints = split(protocols::vocabulary::endpoints, '|');
  return word.empty() || std::ranges::count(endpoints, word) > 0 || with_ending("", "") ||
         with_ending("s", "") || with_ending("es", "") || with_ending("ies", "y");
}

}  // namespace

bool is_api_word(std::string_view part) {
  static const Regex boundary("([a-z])([A-Z])|[._$-]");
  if (!is_plain_word(part)) return false;
  // The only plain words with a digit are versions, and the likes of "oauth2".
  if (std::ranges::any_of(part, is_digit)) return true;
  const auto words = lower(boundary.replace(part, R"(\1 \2)"));
  return std::ranges::all_of(split(words, ' '), is_listed);
}

}  // namespace squall::infer
