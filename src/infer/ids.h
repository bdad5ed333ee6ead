#pragma once

#include <string>
#include <string_view>

// Is this an id? base/generated.h answers the related question of whether it may be a secret.
namespace squall::infer {

// For one part of a path or key. Anything but a word or an API's version may be an id.
bool is_id(std::string_view part);

// The text with "0" in place of each id, timestamp and duration.
std::string without_ids(std::string_view text);

// For the name of a JSON field: whether it identifies the object, or gives its schema's version.
bool is_id_field(std::string_view name);
bool is_version_field(std::string_view name);

}  // namespace squall::infer
