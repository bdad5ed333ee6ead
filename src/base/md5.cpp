#include "base/md5.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/md5.h>

#include <array>

namespace squall {

std::string md5(std::string_view text) {
  std::array<unsigned char, MD5_DIGEST_LENGTH> sum{};
  EVP_Digest(text.data(), text.size(), sum.data(), nullptr, EVP_md5(), nullptr);
  return fmt::format("{:02x}", fmt::join(sum, ""));
}

}  // namespace squall
