#include "base/encoding.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"

namespace squall {
namespace {

using namespace std::string_literals;

TEST(Encoding, ConvertsEachEncodingOfUnicodeBothWays) {
  for (const auto& [encoding, bytes] : std::vector<std::pair<std::string, std::string>>{
           {"UTF-8", "\xEF\xBB\xBFz\xF0\x9F\x98\x80"},
           {"UTF-16LE", "\xFF\xFEz\0\x3D\xD8\0\xDE"s},
           {"UTF-16BE", "\xFE\xFF\0z\xD8\x3D\xDE\0"s},
           {"UTF-32LE", "\xFF\xFE\0\0z\0\0\0\0\xF6\x01\0"s},
           {"UTF-32BE", "\0\0\xFE\xFF\0\0\0z\0\x01\xF6\0"s}}) {
    EXPECT_EQ(encoding_of(bytes), encoding);
    EXPECT_EQ(to_utf8(bytes), "\uFEFFz😀");
    EXPECT_EQ(from_utf8("\uFEFFz😀", encoding), bytes);
    EXPECT_EQ(plain_text(from_utf8("\uFEFF一\r\n二\r", encoding)), "一\n二\n") << encoding;
  }
}

TEST(Encoding, LeavesWhatIsNoCharacterInvalidAtItsPlace) {
  for (const auto& bytes : {"xy\xE9z"s, "xy\xED\xA0\x80"s, "xy\xF4\x90\x80\x80"s, "xy\xC3"s})
    EXPECT_EQ(first_invalid_byte(to_utf8(bytes)), 2) << printable(bytes);
  for (const auto& bytes :
       {"\xFF\xFEx\0y\0z"s, "\xFF\xFEx\0y\0\x3D\xD8z\0"s, "\xFF\xFEx\0y\0\x3D\xD8"s,
        "\xFF\xFEx\0y\0\0\xDEz\0"s, "\xFF\xFE\0\0x\0\0\0y\0\0\0\0\0\x11\0"s,
        "\xFF\xFE\0\0x\0\0\0y\0\0\0\0\xD8\0\0"s})
    EXPECT_EQ(first_invalid_byte(plain_text(bytes)), 2) << printable(bytes);
  EXPECT_EQ(first_invalid_byte("é😀"), npos);
  EXPECT_EQ(plain_text(""), "");
}

TEST(Encoding, DoesNotGuessUtf16WithoutAByteOrderMark) {
  const auto bytes = "{\0}\0"s;
  EXPECT_EQ(encoding_of(bytes), "UTF-8");
  EXPECT_THROW(refuse_nul_bytes(plain_text(bytes), "it"), UsageError);
  EXPECT_THROW(first_utf8_line(bytes), UsageError);
}

TEST(Encoding, AFirstLineLosesItsMarkOrIsRefused) {
  EXPECT_EQ(first_utf8_line("\uFEFF{}"), "{}");
  EXPECT_THROW(first_utf8_line("\xFF\xFE{\0}\0"s), UsageError);
}

}  // namespace
}  // namespace squall
