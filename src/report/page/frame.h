#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "judge/result.h"
#include "report/markup.h"

// What all pages have in common.
namespace squall::report {

// A whole document, which loads nothing and runs nothing.
std::string document(std::string_view title, const Markup& body, const Markup& head = {});

Markup stylesheet();
// The shapes that timelines and charts refer to; once in a page.
Markup symbols();

// The status in a word and a sign as well as a colour.
Markup badge(judge::Status status);

// "2 open, 1 passed" as a heading whose lines break only at its commas.
Markup headline(const std::string& tally);

// "2027-01-01 09:15 UTC".
Markup when(const std::string& utc);

// `rows` are <tr> elements. On a phone, each row of a "stack" table becomes a short block.
Markup table(std::string_view css_class, std::initializer_list<std::string_view> headings,
             const Markup& rows);

// Behind a click; nothing, where there is no content.
Markup folded(std::string_view summary, const Markup& content);

// The name as a file name or an anchor: unchanged where it is fit, else made fit and kept unique.
std::string slug(std::string_view name);

}  // namespace squall::report
