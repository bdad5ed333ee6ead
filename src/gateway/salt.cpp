#include "gateway/salt.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/random.h"
#include "infer/digests.h"

namespace squall::gateway {

void keep_salt(const std::string& state_folder) {
  constexpr std::size_t digits = 32;
  try {
    make_state_folder(state_folder);
  } catch (const RunError&) {
    return;
  }
  const auto path = state_folder + "/digest.salt";
  create_file(path, random_hex(digits), 0600);
  std::string salt(digits, '\0');
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && read(file.get(), salt.data(), digits) == std::ssize(salt)) infer::use_salt(salt);
}

}  // namespace squall::gateway
