#pragma once

#include <string>
#include <string_view>
#include <vector>

// The rules by which every command decides what is a secret.
namespace squall {

// Whether a header, parameter or field of this name is likely to hold a credential.
bool names_a_secret(std::string_view name);

// The same for a variable, a flag or a key of the file. It says yes more often, because hiding one
// of those by mistake loses no evidence about the agent's calls.
bool may_be_secret(std::string_view name);

// The secrets in a value: all of it where its name looks secret, whatever in it looks generated,
// and the credentials in any part of a URL. The name may be empty.
std::vector<std::string> secrets_in(std::string_view name, std::string_view value);

// The secrets in a command's arguments. An argument may itself be a line of shell.
std::vector<std::string> secrets_in_command(const std::vector<std::string>& arguments);

}  // namespace squall
