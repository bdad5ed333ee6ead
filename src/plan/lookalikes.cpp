#include "plan/lookalikes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace squall::plan {
namespace {

struct Lookalike {
  enum class Of { space, quote, dash };
  std::string_view text;
  std::string_view name;
  Of of = Of::space;
};

constexpr std::array lookalikes{
    Lookalike{"\u00A0", "a no-break space (U+00A0)"},
    Lookalike{"\u202F", "a narrow no-break space (U+202F)"},
    Lookalike{"\u2002", "an en space (U+2002)"},
    Lookalike{"\u2003", "an em space (U+2003)"},
    Lookalike{"\u2009", "a thin space (U+2009)"},
    Lookalike{"\u3000", "an ideographic space (U+3000)"},
    Lookalike{"\u200B", "a zero-width space (U+200B)"},
    Lookalike{"\uFEFF", "a byte order mark (U+FEFF)"},
    Lookalike{"“", "a curly quote", Lookalike::Of::quote},
    Lookalike{"”", "a curly quote", Lookalike::Of::quote},
    Lookalike{"„", "a curly quote", Lookalike::Of::quote},
    Lookalike{"‘", "a curly quote", Lookalike::Of::quote},
    Lookalike{"’", "a curly quote", Lookalike::Of::quote},
    Lookalike{"–", "an en dash", Lookalike::Of::dash},
    Lookalike{"—", "an em dash", Lookalike::Of::dash},
};

struct Occurrence {
  const Lookalike& what;
  std::string_view before;
  std::string_view after;

  bool is_space() const { return what.of == Lookalike::Of::space; }
  bool is_quote() const { return what.of == Lookalike::Of::quote; }
};

template <class Visit>
void each_lookalike(std::string_view text, Visit visit) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (static_cast<unsigned char>(text[at]) < 0xC2) continue;
    for (const auto& one : lookalikes)
      if (text.substr(at).starts_with(one.text))
        visit(Occurrence{one, text.substr(0, at), text.substr(at + one.text.size())});
  }
}

[[noreturn]] void fail_at_lookalike(const Place& place, const Lookalike& what) {
  constexpr std::array cures{"type a plain space, or remove it", "type a straight quote, ' or \"",
                             "type - or --"};
  fail(place, fmt::format("this is {}, which is read as text", what.name),
       fmt::format("{}; to keep it, put straight quotes around the text",
                   cures.at(static_cast<std::size_t>(what.of))));
}

// A scalar's text is not its source: lines are folded, and an anchor may come first.
template <class Wrong>
void refuse_first(const yaml::Node& scalar, std::string_view text, Wrong is_wrong) {
  each_lookalike(text, [&](const Occurrence& seen) {
    if (!is_wrong(seen)) return;
    const auto& source = scalar.place.source->text;
    auto at = source.find(seen.what.text, scalar.place.offset);
    for (auto earlier = seen.before.find(seen.what.text); earlier != npos && at != npos;
         earlier = seen.before.find(seen.what.text, earlier + 1))
      at = source.find(seen.what.text, at + 1);
    fail_at_lookalike(at == npos ? scalar.place : Place{scalar.place.source, at}, seen.what);
  });
}

// As in “Standup” at nine.
bool quotes_a_part(std::string_view after_opening) {
  bool closes = false;
  bool ends = false;
  each_lookalike(after_opening, [&](const Occurrence& seen) {
    closes = closes || seen.is_quote();
    ends = seen.is_quote() && seen.after.empty();
  });
  return closes && !ends;
}

bool ends_with_any(std::string_view text, std::string_view characters) {
  return text.empty() || characters.find(text.back()) != npos;
}

}  // namespace

void refuse_lookalike_syntax(const yaml::Node& scalar) {
  if (scalar.quoted) return;
  const auto first_word = std::string_view(scalar.text).substr(0, scalar.text.find(' '));
  refuse_first(scalar, first_word, [](const Occurrence& seen) {
    return seen.is_space() && (ends_with_any(seen.before, ":") || seen.before == "-");
  });
}

void refuse_lookalike_edges(const yaml::Node& scalar) {
  if (scalar.quoted) return;
  refuse_first(scalar, scalar.text, [](const Occurrence& seen) {
    if (seen.is_space()) return seen.after.empty() || seen.after.starts_with('#');
    return seen.is_quote() && seen.before.empty() && !quotes_a_part(seen.after);
  });
}

void refuse_lookalike_spaces(const yaml::Node& scalar) {
  if (scalar.quoted) return;
  refuse_first(scalar, scalar.text, [](const Occurrence& seen) { return seen.is_space(); });
}

void refuse_lookalikes_in_shell(const yaml::Node& line) {
  const auto bare = std::string_view(line.text).substr(0, line.text.find_first_of("\"'#<\\"));
  refuse_first(line, bare, [](const Occurrence& seen) {
    if (seen.is_space()) return true;
    // A dash between spaces is prose, and one before a word was a flag's.
    return ends_with_any(seen.before, " \t\n=") &&
           (seen.is_quote() || (!seen.after.empty() && !seen.after.starts_with(' ')));
  });
}

void blame_lookalike(const Place& since, const Place& error) {
  const std::string_view text = error.source->text;
  const auto from = static_cast<std::size_t>(since.line_text().data() - text.data());
  const auto last = error.line_text();
  const auto to = static_cast<std::size_t>(last.data() - text.data()) + last.size();
  for (const auto line : split(text.substr(from, std::max(from, to) - from), '\n')) {
    const auto at = [&](std::string_view part) {
      return Place{error.source, static_cast<std::size_t>(part.data() - text.data())};
    };
    const auto words = trim(line);
    if (words.starts_with("```"))
      fail(at(words), "this is the fence of a Markdown code block", "remove the line");
    for (const auto start : {words, line.data() == last.data() ? text.substr(error.offset) : words})
      if (start.starts_with("//") || start.starts_with("/*"))
        fail(at(start), "YAML and JSON have no such comment", "start it with #, or remove it");
    if (words.starts_with('#')) continue;
    each_lookalike(line, [&](const Occurrence& seen) {
      if (ends_with_any(trim(seen.before), ":,-[{") &&
          (seen.is_space() || line.data() == last.data()))
        fail_at_lookalike(at(line.substr(seen.before.size())), seen.what);
    });
  }
}

}  // namespace squall::plan
