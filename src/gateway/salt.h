#pragma once

#include <string>

namespace squall::gateway {

// Salts digests with a private file in the folder, made if it is missing, so that a key gives the
// same task id after a restart. Where there can be no such file, the process's own salt stays.
void keep_salt(const std::string& state_folder);

}  // namespace squall::gateway
