#include "base/error.h"

#include <system_error>

#include "base/text.h"

namespace squall {

std::string system_reason(int number) {
  switch (number) {
    case ENOSPC: return "the disk is full (no space left on device); free some space";
    case EDQUOT: return "the disk quota is used up; free some space";
    case EISDIR: return "it is a folder; name a file";
    case ENOTDIR: return "a part of the path is a file, not a folder";
    default: return lower(std::generic_category().message(number));
  }
}

}  // namespace squall
