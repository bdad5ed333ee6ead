#include "report/page/frame.h"

#include <algorithm>
#include <array>

#include "base/random.h"
#include "base/version.h"
#include "base/words.h"

namespace squall::report {

std::string document(std::string_view title, const Markup& body, const Markup& head) {
  // The empty icon keeps a browser from asking the server for one.
  return markup(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{}</title>
<link rel="icon" href="data:,">
{}<style>{}</style>
</head>
<body>
{}<footer>Written by squall {}.</footer>
</body>
</html>
)",
                title, head, stylesheet(), body, version())
      .text;
}

Markup badge(judge::Status status) {
  constexpr std::array<std::string_view, 5> signs{"✓", "✓", "~", "?", "✕"};
  return markup(R"(<span class="badge {0}"><span aria-hidden="true">{1} </span>{0}</span>)",
                word(status), signs.at(static_cast<std::size_t>(status)));
}

Markup small_print(const Markup& text) {
  return text.empty() ? text : markup("<small>{}</small>", text);
}

Markup headline(const std::string& tally) {
  return {"<h1><span>" + replace_all(escaped(tally), ", ", ",</span> <span>") + "</span></h1>\n"};
}

Markup when(const std::string& utc) {
  if (!glob_matches("*-*-*T*:*:*Z", utc)) return markup("{}", utc);
  return markup(R"(<time datetime="{}">{} UTC</time>)", utc,
                replace_all(utc.substr(0, utc.rfind(':')), "T", " "));
}

Markup table(std::string_view css_class, std::initializer_list<std::string_view> headings,
             const Markup& rows) {
  if (rows.empty()) return {};
  Markup cells;
  for (const auto heading : headings) cells += markup("<th>{}</th>", heading);
  return markup("<table class=\"{}\">\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table>\n",
                css_class, cells, rows);
}

Markup folded(std::string_view summary, const Markup& content) {
  if (content.empty()) return content;
  return markup("<details><summary>{}</summary>\n{}</details>\n", summary, content);
}

std::string slug(std::string_view name) {
  constexpr std::size_t longest = 80;
  std::string fit(name.substr(0, longest));
  const auto unfit = [](char c) {
    return !is_digit(c) && (to_lower(c) < 'a' || to_lower(c) > 'z') && c != '-' && c != '_';
  };
  std::ranges::replace_if(fit, unfit, '_');
  return fit == name && !fit.empty() ? fit : fit + "." + digest(name, 12);
}

}  // namespace squall::report
