#pragma once

#include "plan/yaml.h"

// Text that was pasted from a web page or a word processor looks like YAML and means something
// else: a curly quote does not quote, and a no-break space does not indent. Each check fails at the
// character, and passes what stands inside straight quotes.
namespace squall::plan {

// For every scalar as it is parsed: refuses a look-alike that would change the file's structure.
void refuse_lookalike_syntax(const yaml::Node& scalar);

// For a key, or a value that is compared or sent: refuses a look-alike at its start or end.
void refuse_lookalike_edges(const yaml::Node& scalar);

// For a value that needs plain spaces throughout, such as a regular expression.
void refuse_lookalike_spaces(const yaml::Node& scalar);

// For a shell line, which is checked up to its first straight quote.
void refuse_lookalikes_in_shell(const yaml::Node& line);

// For a syntax error: fails at a look-alike between the lines of `since` and `error`, if any.
void blame_lookalike(const Place& since, const Place& error);

}  // namespace squall::plan
