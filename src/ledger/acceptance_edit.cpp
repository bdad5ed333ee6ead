// People edit the acceptance file too, and no YAML library keeps their layout and comments. So an
// entry is spliced into the bytes, and the edit is kept only if the file then reads as intended.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <thread>

#include "base/encoding.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/map_to.h"
#include "base/words.h"
#include "ledger/acceptance.h"
#include "plan/yaml.h"
#include "plan/yaml_write.h"

namespace squall::ledger {
namespace {

namespace yaml = plan::yaml;
using Lines = std::vector<std::string>;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

Lines failure_maps(const Acceptance& entry) {
  Lines maps;
  for (const auto& failure : entry.accepts) {
    const auto ids = map_to<std::string>(failure.findings, yaml::scalar);
    maps.push_back(fmt::format("{{variant: {}, verdict: {}, findings: [{}]}}",
                               failure.variant ? yaml::scalar(*failure.variant) : "null",
                               word(failure.verdict), join(ids, ", ")));
  }
  return maps;
}

Lines plain_fields(const Acceptance& entry) {
  Lines fields{"experiment: " + yaml::scalar(entry.experiment),
               "fingerprint: " + yaml::in_quotes(entry.fingerprint),
               "by: " + yaml::scalar(entry.by), "reason: " + yaml::in_quotes(entry.reason)};
  if (entry.retired) {
    const auto runs = map_to<std::string>(entry.retired->runs, yaml::in_quotes);
    fields.push_back("retired: " + yaml::in_quotes(entry.retired->at));
    fields.push_back(fmt::format("runs: [{}]", join(runs, ", ")));
    return fields;
  }
  fields.push_back("until: " + date_text(entry.until));
  if (entry.rerun) fields.push_back(fmt::format("seed: {}", entry.rerun->seed));
  if (entry.rerun && entry.rerun->trials > 1)
    fields.push_back(fmt::format("trials: {}", entry.rerun->trials));
  return fields;
}

std::string as_flow(const Acceptance& entry) {
  return fmt::format("{{{}, accepts: [{}]}}", join(plain_fields(entry), ", "),
                     join(failure_maps(entry), ", "));
}

Lines as_block(const Acceptance& entry) {
  Lines lines;
  for (const auto& field : plain_fields(entry))
    lines.push_back((lines.empty() ? "- " : "  ") + field);
  lines.emplace_back("  accepts:");
  for (const auto& map : failure_maps(entry)) lines.push_back("    - " + map);
  return lines;
}

struct Span {
  std::size_t from = 0;
  std::size_t to = 0;
};

// The file's own text, in UTF-8. Offsets count its bytes.
class Document {
 public:
  Document(std::string_view bytes, std::string file) : bytes_(bytes), file_(std::move(file)) {}

  std::string_view bytes() const { return bytes_; }

  bool reads_as(std::string_view text, const std::vector<Acceptance>& wanted) const {
    try {
      return parse_acceptances(text, file_) == wanted;
    } catch (const UsageError&) {
      return false;
    }
  }

  // Converts the YAML parser's offset, which counts neither a byte order mark nor the CR of a CRLF.
  std::size_t offset(const plan::Place& place) const {
    auto at = start();
    for (std::size_t i = 0; i < place.offset && at < bytes_.size(); ++i)
      at += bytes_.substr(at).starts_with("\r\n") ? 2 : 1;
    return at;
  }

  std::size_t line_start(std::size_t at) const {
    return std::max(bytes_.substr(0, at).rfind('\n') + 1, start());
  }
  std::size_t next_line(std::size_t at) const {
    const auto end = bytes_.find('\n', at);
    return end == npos ? bytes_.size() : end + 1;
  }
  std::string_view rest_of_line(std::size_t at) const {
    return bytes_.substr(at, bytes_.find_first_of("\r\n", at) - at);
  }

  std::string splice(Span span, std::string_view text) const {
    return fmt::format("{}{}{}", bytes_.substr(0, span.from), text, bytes_.substr(span.to));
  }

  // Puts whole lines, with the file's own line ends, in place of the span.
  std::string splice_lines(Span span, const Lines& lines, std::size_t indent) const {
    const std::string end = contains(bytes_, "\r\n") ? "\r\n" : "\n";
    auto text = span.from == line_start(span.from) ? "" : end;
    for (const auto& line : lines) text.append(indent, ' ').append(line).append(end);
    return splice(span, text);
  }

 private:
  std::size_t start() const {
    return bytes_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  }

  std::string_view bytes_;
  std::string file_;
};

struct Change {
  Acceptance entry;
  std::vector<Acceptance> before;
  std::vector<Acceptance> after;
  std::size_t index = 0;  // of the entry in `after`

  bool replaces() const { return index < before.size(); }
};

// The lines of each item of a block list, without the comments and blank lines between items.
std::vector<Span> block_items(const Document& document, std::size_t first, std::size_t dash) {
  std::vector<Span> items;
  for (auto at = first; at < document.bytes().size(); at = document.next_line(at)) {
    const auto line = document.rest_of_line(at);
    const auto indent = line.find_first_not_of(" \t");
    // A deeper "#" may be a line of a block scalar.
    if (indent == npos || (line[indent] == '#' && indent <= dash + 2)) continue;
    if (indent == dash && (line.substr(dash).starts_with("- ") || line.substr(dash) == "-"))
      items.push_back({.from = at});
    else if (indent <= dash || items.empty())
      break;
    items.back().to = document.next_line(at);
  }
  return items;
}

// A "#" begins a comment if the file reads the same without the rest of the line.
Lines comments_in(const Document& document, Span span, const std::vector<Acceptance>& meaning) {
  const auto bytes = document.bytes();
  Lines comments;
  for (auto at = bytes.find('#', span.from); at < span.to; at = bytes.find('#', at + 1)) {
    const auto comment = document.rest_of_line(at);
    if (!document.reads_as(document.splice({at, at + comment.size()}, ""), meaning)) continue;
    comments.emplace_back(comment);
    at += comment.size();
  }
  return comments;
}

std::string edit_block_list(const Document& document, std::size_t at, const Change& change) {
  const auto first = document.line_start(at);
  const auto dash = at - first;
  const auto items = block_items(document, first, dash);
  if (items.size() != change.before.size()) return "";
  const auto span =
      change.replaces() ? items[change.index] : Span{items.back().to, items.back().to};
  auto lines = comments_in(document, span, change.before);
  std::ranges::move(as_block(change.entry), std::back_inserter(lines));
  return document.splice_lines(span, lines, dash);
}

// Tries each bracket that might close the list, or each brace that might close the entry.
std::string edit_flow_list(const Document& document, const yaml::Node& list, const Change& change) {
  const auto bytes = document.bytes();
  const auto flow = as_flow(change.entry);
  const auto from =
      document.offset(change.replaces() ? list.items[change.index].place : list.place);
  const char closer = change.replaces() ? '}' : ']';
  for (auto at = bytes.find(closer, from); at != npos; at = bytes.find(closer, at + 1)) {
    const auto edits = change.replaces() ? Lines{document.splice({from, at + 1}, flow)}
                                         : Lines{document.splice({at, at}, flow),
                                                 document.splice({at, at}, ", " + flow)};
    for (const auto& edit : edits)
      if (document.reads_as(edit, change.after)) return edit;
  }
  return "";
}

// The edited text, which the caller has yet to check.
std::string edit(const Document& document, const yaml::Node& root, const Change& change) {
  const auto bytes = document.bytes();
  const auto* list = root.is_list() ? &root : root.is_map() ? root.find("acceptances") : nullptr;
  if (!list) {
    Lines lines;
    if (bytes.empty())
      lines.emplace_back("# Failures that are known and accepted, for now. Commit and review it.");
    if (root.is_null()) lines.emplace_back("version: 1");
    lines.emplace_back("acceptances:");
    for (const auto& line : as_block(change.entry)) lines.push_back("  " + line);
    return document.splice_lines({bytes.size(), bytes.size()}, lines, 0);
  }
  if (list->is_null()) {
    const auto& key = root.keys[list - root.items.data()];
    const auto below = document.next_line(document.offset(key.place));
    return document.splice_lines({below, below}, as_block(change.entry), key.place.column() + 1);
  }
  const auto at = document.offset(list->place);
  return bytes.substr(at).starts_with('[') ? edit_flow_list(document, *list, change)
                                           : edit_block_list(document, at, change);
}

// The file itself is replaced by each write, so it is the folder that writers lock.
Fd lock_folder_of(const std::string& file) {
  const auto path = std::filesystem::absolute(file).parent_path();
  Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto deadline = monotonic_now() + limits::ledger_wait;
  // On a file system that has no such locks, the write goes ahead without one.
  while (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (monotonic_now() > deadline)
      throw RunError(
          "cannot write {}: another process has locked its folder for {}; "
          "try again when it is done",
          printable(file), show(limits::ledger_wait));
    std::this_thread::sleep_for(5ms);
  }
  return folder;
}

}  // namespace

std::string with_acceptance(std::string_view text, const std::string& file,
                            const Acceptance& entry) {
  Change change{.entry = entry, .before = parse_acceptances(text, file)};
  const auto old = std::ranges::find_if(
      change.before, [&](const Acceptance& earlier) { return entry.replaces(earlier); });
  change.index = old - change.before.begin();
  change.after = change.before;
  (change.replaces() ? change.after[change.index] : change.after.emplace_back()) = entry;

  const auto utf8 = to_utf8(text);
  const Document document(utf8, file);
  const auto edited = edit(document, yaml::parse(text, file), change);
  if (!document.reads_as(edited, change.after))
    throw UsageError(
        "cannot edit {} without disturbing the rest of it; put this entry there by hand:\n{}",
        printable(file), join(as_block(entry), "\n"));
  return from_utf8(edited, encoding_of(text));
}

void save_acceptance(const std::string& file, const Acceptance& entry) {
  const Fd lock = lock_folder_of(file);
  const auto text = read_file_if_present(file, limits::file_bytes).value_or("");
  write_file(file, with_acceptance(text, file, entry));
}

}  // namespace squall::ledger
