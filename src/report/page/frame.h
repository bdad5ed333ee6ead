#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "judge/result.h"
#include "report/markup.h"

// What all pages have in common.
namespace squall::report {

// A whole HTML document. It loads no other resource and runs no script.
std::string document(std::string_view title, const Markup& body, const Markup& head = {});

// cmake/embed.cmake defines these, from the files beside this one.
namespace embedded {
extern const std::string_view stylesheet_css;
extern const std::string_view symbols_svg;
}  // namespace embedded

inline Markup stylesheet() { return {std::string(embedded::stylesheet_css)}; }
// The shapes that timelines and charts refer to. A page includes them once.
inline Markup symbols() { return {std::string(embedded::symbols_svg)}; }

// The status in a word and a sign as well as a colour.
Markup badge(judge::Status status);

// Small print on a line of its own, or nothing if the text is empty.
Markup small_print(const Markup& text);

// "2 open, 1 passed" as a heading whose lines break only at its commas.
Markup headline(const std::string& tally);

// "2027-01-01 09:15 UTC".
Markup when(const std::string& utc);

// `rows` are <tr> elements. On a phone, each row of a "stack" table becomes a short block.
Markup table(std::string_view css_class, std::initializer_list<std::string_view> headings,
             const Markup& rows);

// A collapsed <details> element, or nothing if the content is empty.
Markup folded(std::string_view summary, const Markup& content);

// The name as a file name or an anchor. A name with unsafe characters has them replaced, and gets a
// digest to keep it unique.
std::string slug(std::string_view name);

}  // namespace squall::report
