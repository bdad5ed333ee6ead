// The parts: an experiment file or a file of acceptances, and a .env file with its variables.
#include <algorithm>

#include "base/error.h"
#include "base/redact.h"
#include "base/secrets.h"
#include "base/text.h"
#include "blast/refusals.h"
#include "fuzz/targets.h"
#include "history/format.h"
#include "ledger/acceptance.h"
#include "loader/load.h"
#include "plan/dotenv.h"
#include "plan/yaml.h"

namespace squall::fuzz {
namespace {

const char* const file_name = "squall.yaml";

// Nothing where the text is refused, which must be in a way that a terminal can show.
template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const UsageError& error) {
    require(contains(error.what(), file_name), "a refusal names the file");
    for (const auto line : split(error.what(), '\n'))
      require(printable(line) == line, "a refusal cannot drive a terminal");
    return std::nullopt;
  }
}

std::vector<std::string> fingerprints_of(const plan::Plan& plan) {
  std::vector<std::string> fingerprints;
  fingerprints.reserve(plan.experiments.size());
  for (const auto& each : plan.experiments) fingerprints.push_back(each.fingerprint);
  return fingerprints;
}

void check_plan(std::string_view text, const plan::Environment& environment) {
  const auto read = [&](std::string_view bytes, loader::Use use) {
    return unless_refused([&] { return loader::parse(bytes, file_name, use, environment); });
  };
  const auto plan = read(text, text.size() % 4 == 0 ? loader::Use::serve : loader::Use::check);
  if (!plan) return;
  // As an editor on Windows would save it, and as `squall status` reads it.
  const bool plain = is_utf8(text) && text.find_first_of({"\r\0\xEF", 3}) == npos;
  const auto saved = plain ? "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n") : std::string(text);
  const auto recorded = read(saved, loader::Use::record);
  require(recorded && fingerprints_of(*recorded) == fingerprints_of(*plan),
          "every command, and every line end, gives the same fingerprints");
  const Redactor redactor;
  squall::history::Header header;
  for (const auto& each : plan->experiments) {
    blast::refusal(*plan, each, {});
    if (each.blast_radius) blast::describe(*each.blast_radius);
    require(!each.load || each.load->tasks() > 0, "a load sends a task");
    header.experiments.push_back(squall::history::setup_of(*plan, each, redactor));
  }
  const auto line = squall::history::to_line(header);
  require(squall::history::header_from(line).experiments.size() == plan->experiments.size(),
          "a history can hold any plan");
}

void check_acceptances(std::string_view text, std::string_view reason) {
  auto entries = unless_refused([&] { return ledger::parse_acceptances(text, file_name); });
  if (!entries) return;
  ledger::Acceptance entry{.experiment = "calendar-down",
                           .fingerprint = "0123",
                           .by = "me",
                           .reason = "because " + std::string(is_utf8(reason) ? reason : "") + ".",
                           .accepts = {{.verdict = plan::Verdict::hung}}};
  const auto edited =
      unless_refused([&] { return ledger::with_acceptance(text, file_name, entry); });
  if (!edited) return;
  const auto after = ledger::parse_acceptances(*edited, file_name);
  std::erase_if(*entries, [&](const auto& old) {
    return old.experiment == entry.experiment && old.fingerprint == entry.fingerprint;
  });
  entries->push_back(entry);
  require(std::ranges::is_permutation(after, *entries), "accepting changes one entry");
}

}  // namespace

void experiment(std::string_view input) {
  const auto text = part(input, 0);
  const plan::Environment none = [](const std::string&) { return std::nullopt; };
  plan::Pairs variables;
  try {
    variables = plan::parse_dotenv(part(input, 1), none);
  } catch (const UsageError& error) {
    require(contains(error.what(), "limit") || !is_utf8(part(input, 1)) ||
                contains(part(input, 1), {"\0", 1}),
            "variables are refused only for their size or their encoding");
  }
  for (const auto& [name, value] : variables) secrets_in(name, value);
  const auto root = unless_refused([&] { return plan::yaml::parse(text, file_name); });
  // `variables` would have squall read whichever file the input names.
  if (!root || root->find("variables") != nullptr) return;
  if (root->is_map() && root->find("acceptances") == nullptr && root->items.size() > 1)
    check_plan(text, plan::with_fallback(none, variables));
  else
    check_acceptances(text, part(input, 1));
}

}  // namespace squall::fuzz
