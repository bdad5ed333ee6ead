#pragma once

#include "plan/yaml.h"

// Text that was pasted from a web page or a word processor looks like YAML and means something
// else: a curly quote does not quote, and a no-break space does not indent. Each check fails at the
// character, and passes what stands inside straight quotes.
namespace squall::plan {

// Of a scalar as it is parsed: what would change the file's structure.
void refuse_lookalike_syntax(const yaml::Node& scalar);

// Of a key, or of a value that is compared or sent. Prose may have what it likes.
void refuse_lookalike_edges(const yaml::Node& scalar);

// Of a value in which a space must be one, such as a regular expression.
void refuse_lookalike_spaces(const yaml::Node& scalar);

// Of a line for the shell, up to its first straight quote.
void refuse_lookalikes_in_shell(const yaml::Node& line);

// Where YAML is invalid at `error`, fails at such a cause on the lines from `since`, if there is
// one.
void blame_lookalike(const Place& since, const Place& error);

}  // namespace squall::plan
