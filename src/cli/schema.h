#pragma once

#include <string>
#include <string_view>

namespace squall::cli {

// With this line in an experiment file, an editor completes its keys.
inline constexpr std::string_view schema_line =
    "# yaml-language-server: $schema=.squall/experiment.schema.json";

// Where the experiment file names that copy of the schema, brings it up to date: a fresh clone has
// none, and an upgrade leaves an old one. Never fails, as only an editor needs it.
void keep_schema_beside(const std::string& file);

}  // namespace squall::cli
