#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/refusal.h"

namespace squall::protocols {

// A model's replies, by request. Requests are kept only as digests. Two are the same if they differ
// in nothing but ids and timestamps, and a reply that repeats one of those gets the new one.
class Recording {
 public:
  // Reads a file's text, which may be empty. Throws UsageError, starting with the line's number.
  explicit Recording(std::string_view text);

  // With `exactly`, no id but the task's may differ.
  std::optional<HttpReply> find(const Request& request, bool exactly) const;
  // Returns the text to append to the file.
  std::string add(const Request& request, const Reply& reply);

  struct Entry {
    std::string call;              // the verb and path, for a reader of the file
    std::string request;           // the request's digest, with its ids left out
    std::vector<std::string> ids;  // a digest of each id, in order
    int status = 200;
    bool streamed = false;
    std::string body;
  };

 private:
  std::multimap<std::string, Entry> entries_;
  bool has_header_ = false;
};

// A reply that was found, as that API sends it. A recording holds binary events as text.
HttpReply as_sent_by(const Api* api, HttpReply recorded);

}  // namespace squall::protocols
