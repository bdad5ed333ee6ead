#include "infer/ids.h"

#include "base/generated.h"
#include "base/regex.h"

namespace squall::infer {

bool is_id(std::string_view part) { return !is_plain_word(part); }

std::string without_ids(std::string_view text) {
  static const Regex labelled(
      R"(((?:\b(?i:id|uuid|nonce|attempt|retry|ts|timestamp)|_(?i:id|at|ms)|[a-z](?:Id|ID|At|Ms)))"
      R"(\\?["']?\s*[:=]\s*\\?["']?)[\w.:+-]*\d[\w.:+-]*)");
  static const Regex shaped(
      R"(sq-[0-9a-f]{8}-\d+)"                                                        // a canary
      R"(|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"                     // a UUID
      R"(|\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)"  // a date
      R"(|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?|\b\d{10,}(?:\.\d+)?)"                        // a time
      R"(|\b\d+(?:\.\d+)? ?(?:ms|s)\b)"                                              // a duration
      R"(|\b[A-Za-z]+[_-][A-Za-z0-9]*\d[A-Za-z0-9]*\b|#\d+)"                         // evt_17, #17
      R"(|\b[A-Za-z]+[_-][A-Za-z0-9]{20,}\b|\b[0-9a-f]{8,}\b|\b[0-9A-Z]{26}\b)");    // random

  return labelled.replace(shaped.replace(text, "0"), R"(\10)");
}

bool is_id_field(std::string_view name) {
  static const Regex id(R"(^(?i:id|uuid|task|object|type)$|_(?i:id)$|Id$)");
  return id.found_in(name);
}

bool is_version_field(std::string_view name) {
  static const Regex version(R"((?i)^(v|ver|schema|.*version)$)");
  return version.found_in(name);
}

}  // namespace squall::infer
