#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall {

// A text with some encoding undone.
struct Decoding {
  struct Source {
    std::size_t from = 0;
    std::size_t to = 0;
  };
  std::string text;
  std::vector<Source> sources;  // for each byte, the range of the original that encodes it
};

// Decodings of the text in which a secret may show. The first is all of its base64, decoded at each
// of the four possible alignments. The others have percent and backslash escapes undone, up to
// three levels deep.
std::vector<Decoding> decodings_of(std::string_view text);

}  // namespace squall
