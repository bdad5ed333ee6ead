#include "ledger/acceptance.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/words.h"
#include "ledger/order.h"
#include "plan/fault.h"
#include "plan/lookalikes.h"
#include "plan/yaml.h"

namespace squall::ledger {
namespace {

namespace yaml = plan::yaml;

std::string required_text(const yaml::Map& entry, std::string_view key, std::string_view hint) {
  const auto& node = entry.need(key, hint);
  if (node.is_null() || trim(yaml::text(node)).empty())
    plan::fail(node.place, fmt::format("\"{}\" is empty", key), hint);
  return std::string(trim(node.text));
}

// Reads a name that must match the ledger exactly. An invisible character is an error, since the
// entry would silently cover nothing.
const std::string& exact(const yaml::Node& node) {
  plan::refuse_lookalike_edges(node);
  return yaml::text(node);
}

Date read_until(const yaml::Node& node) {
  const auto date = node.is_scalar() ? parse_date(trim(exact(node))) : std::nullopt;
  if (!date)
    plan::fail(node.place, "\"until\" is not a date of the form YYYY-MM-DD",
               "write the year, the month and the day, as in 2030-03-31");
  return *date;
}

Failure read_failure(const yaml::Node& node) {
  const yaml::Map map(node, "an entry of \"accepts\"", "variant verdict findings");
  Failure failure;
  if (const auto* variant = map.find("variant"); variant && !variant->is_null()) {
    const auto& name = exact(*variant);
    failure.variant = from_word<plan::Mutation>(name) ? lower(name) : name;
  }
  const auto& verdict = map.need("verdict");
  const auto known = from_word<Verdict>(exact(verdict));
  if (!known)
    plan::fail(verdict.place, "there is no such verdict",
               yaml::suggest(verdict.text, all_words<Verdict>()));
  failure.verdict = *known;
  if (const auto* findings = map.find("findings"); findings && !findings->is_null())
    for (const auto* id : yaml::one_or_many(*findings))
      failure.findings.push_back(lower(exact(*id)));
  return failure;
}

std::optional<Rerun> read_rerun(const yaml::Map& entry) {
  const auto* seed = entry.find("seed");
  if (!seed) {
    entry.refuse("trials", "\"trials\" needs a \"seed\"", "add the seed that failed");
    return std::nullopt;
  }
  const auto number = parse_number<std::uint64_t>(yaml::text(*seed));
  if (!number) yaml::wrong_type(*seed, "a whole number");
  Rerun rerun{.seed = *number};
  if (const auto* trials = entry.find("trials")) {
    rerun.trials = parse_number<int>(yaml::text(*trials)).value_or(0);
    if (rerun.trials < 1 || rerun.trials > limits::trials)
      yaml::wrong_type(*trials, fmt::format("a number from 1 to {}", limits::trials));
  }
  return rerun;
}

Retirement read_retirement(const yaml::Map& entry) {
  for (const auto* key : {"until", "seed", "trials"})
    entry.refuse(key, fmt::format("a retirement takes no \"{}\"", key),
                 "remove it, or remove \"retired\"");
  const auto& at = entry.need("retired");
  if (!at.is_scalar() || !parse_time(exact(at)))
    plan::fail(at.place, "\"retired\" is not a time of the form 2030-03-31T09:00:00Z",
               "`squall retire` fills it in");
  Retirement retirement{.at = at.text};
  if (const auto* runs = entry.find("runs"); runs && !runs->is_null())
    for (const auto* run : yaml::one_or_many(*runs)) retirement.runs.push_back(exact(*run));
  return retirement;
}

Acceptance read_entry(const yaml::Node& node) {
  const yaml::Map map(node, "an acceptance",
                      "experiment fingerprint by reason until accepts seed trials retired runs");
  constexpr std::string_view use_command = "`squall accept` fills it in";
  Acceptance entry;
  entry.experiment = required_text(map, "experiment", "name the experiment");
  entry.fingerprint = required_text(map, "fingerprint", use_command);
  for (const auto* key : {"experiment", "fingerprint"}) exact(map.need(key));
  entry.by = required_text(map, "by", "say who is responsible for it");
  entry.reason = required_text(map, "reason", "say why it can stay as it is");
  if (map.find("retired")) {
    entry.retired = read_retirement(map);
    entry.until = std::chrono::floor<std::chrono::days>(*parse_time(entry.retired->at));
  } else {
    map.refuse("runs", "only a retirement takes \"runs\"", "remove it");
    entry.until = read_until(map.need("until", "give its last day, as YYYY-MM-DD"));
  }
  const auto& accepts = map.need("accepts", use_command);
  for (const auto* failure : yaml::one_or_many(accepts))
    entry.accepts.push_back(read_failure(*failure));
  if (entry.accepts.empty()) plan::fail(accepts.place, "\"accepts\" is empty", use_command);
  entry.rerun = read_rerun(map);
  return entry;
}

// Null where the file has no entries.
const yaml::Node* entries_of(const yaml::Node& root) {
  if (root.is_null()) return nullptr;
  if (root.is_list()) return &root;
  // The version comes first, since a newer format will have keys that are unknown here.
  const auto* version = root.is_map() ? root.find("version") : nullptr;
  if (version && yaml::text(*version) != "1")
    plan::fail(version->place, "this release of squall reads version 1 of this file only",
               "upgrade squall");
  const auto* entries =
      yaml::Map(root, "the acceptance file", "version acceptances").find("acceptances");
  return entries && !entries->is_null() ? entries : nullptr;
}

}  // namespace

std::string acceptance_path(const std::string& folder) {
  const auto usual = folder + "/squall.accepted.yaml";
  const auto other = folder + "/squall.accepted.yml";
  return !path_exists(usual) && path_exists(other) ? other : usual;
}

const Acceptance* find_acceptance(const std::vector<Acceptance>& acceptances,
                                  std::string_view experiment, std::string_view fingerprint) {
  const auto found = std::ranges::find_if(acceptances, [&](const Acceptance& entry) {
    return entry.experiment == experiment && entry.fingerprint == fingerprint && !entry.retired;
  });
  return found == acceptances.end() ? nullptr : &*found;
}

const Acceptance* find_retirement(const std::vector<Acceptance>& acceptances,
                                  const Outcome& failure) {
  const auto found = std::ranges::find_if(acceptances, [&](const Acceptance& entry) {
    return entry.retired && entry.experiment == failure.experiment &&
           entry.fingerprint == failure.fingerprint &&
           (std::ranges::count(entry.retired->runs, failure.run) > 0 ||
            settled_at(failure) < parse_time(entry.retired->at));
  });
  return found == acceptances.end() ? nullptr : &*found;
}

std::vector<Acceptance> parse_acceptances(std::string_view text, const std::string& file) {
  const auto root = yaml::parse(text, file);
  const auto* entries = entries_of(root);
  if (!entries) return {};
  std::vector<Acceptance> acceptances;
  for (const auto& node : yaml::list(*entries)) {
    auto entry = read_entry(node);
    const auto twin = std::ranges::find_if(
        acceptances, [&](const Acceptance& earlier) { return entry.replaces(earlier); });
    if (twin != acceptances.end())
      plan::fail(
          node.place,
          fmt::format("{} is {} twice", entry.experiment, entry.retired ? "retired" : "accepted"),
          fmt::format("keep this entry or the one on line {}",
                      entries->items[twin - acceptances.begin()].place.line()));
    acceptances.push_back(std::move(entry));
  }
  return acceptances;
}

std::vector<Acceptance> load_acceptances(const std::string& file) {
  return parse_acceptances(read_file_if_present(file, limits::file_bytes).value_or(""), file);
}

namespace {

// An inconclusive verdict never counts as worse than the accepted one. The status reports it
// instead.
bool is_covered(const Failure& failure, const Acceptance& acceptance) {
  return std::ranges::any_of(acceptance.accepts, [&](const Failure& accepted) {
    return accepted.variant == failure.variant &&
           (failure.verdict == Verdict::inconclusive || failure.verdict <= accepted.verdict) &&
           std::ranges::all_of(failure.findings, [&](const std::string& id) {
             return std::ranges::count(accepted.findings, id) > 0;
           });
  });
}

}  // namespace

bool covers(const Acceptance* acceptance, const std::vector<Failure>& failures, Date today,
            Notes& notes) {
  if (!acceptance) return false;
  const auto until = date_text(acceptance->until);
  if (today > acceptance->until) {
    notes.push_back(
        fmt::format("The acceptance by {} lapsed after {}. Fix the failure, or accept it again.",
                    acceptance->by, until));
    return false;
  }
  auto beyond = failures;
  std::erase_if(beyond, [&](const Failure& failure) { return is_covered(failure, *acceptance); });
  if (!beyond.empty()) {
    notes.push_back(fmt::format("The acceptance by {} does not cover what is new or worse: {}.",
                                acceptance->by, describe(beyond)));
    return false;
  }
  if (const auto left = acceptance->until - today; left <= limits::lapses_soon)
    notes.push_back(
        fmt::format("The acceptance by {} lapses soon: its last day is {} ({}).", acceptance->by,
                    until, left.count() == 0 ? "today" : "in " + counted(left.count(), "day")));
  return true;
}

std::string describe_retirement(const Acceptance& retirement) {
  return fmt::format("Retired by {} on {}: {}", retirement.by, date_text(retirement.until),
                     retirement.reason);
}

}  // namespace squall::ledger
