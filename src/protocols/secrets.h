#pragma once

#include <string>
#include <string_view>
#include <vector>

// Credentials in traffic, which an agent may go on to print.
namespace squall::protocols {

// Adds the values that the start of a JSON body or a form holds under names such as `password`,
// `client_secret`, `session_token` or `apiKey`, at any depth.
void find_secrets_in_body(std::string_view body, std::vector<std::string>& secrets);

// Adds the password in an `Authorization: Basic` value, or its user where there is no password.
void find_basic_password(std::string_view authorization, std::vector<std::string>& secrets);

}  // namespace squall::protocols
