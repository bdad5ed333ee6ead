#pragma once

#include <string>
#include <string_view>

// Digests that tell whether two texts are the same, and nothing more: they are salted with a value
// that no history holds, so a short password or prompt cannot be guessed from one.
namespace squall::infer {

std::string exact_digest(std::string_view text, std::size_t digits = 12);
// Replaces the process's random salt, so that digests outlive the process and replicas can compare
// them. Call it only between experiments.
void use_salt(const std::string& salt);

// Equal for texts that differ only in ids and timestamps. Other numbers count: "booked 0 meetings"
// is not like "booked 3 meetings".
std::string normalized_digest(std::string_view text);

// The same for a request, of which only the ends are compared: a prompt can be long, and what
// changes from one to the next is near an end.
std::string normalized_request_digest(std::string_view text);

// For log lines: no number counts.
std::string normalized_line_digest(std::string_view text);

}  // namespace squall::infer
