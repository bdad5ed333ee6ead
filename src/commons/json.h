#pragma once

#include <boost/json/serialize.hpp>

#include "base/json_fields.h"
#include "commons/entry.h"

// Include this from .cpp files only.
namespace squall::commons {

namespace bj = boost::json;

// An entry as it is stored and exported.
bj::object entry_json(const Entry& entry);
Entry entry_from(const bj::value& value);

// An entry as readers get it: a run's result is left to the run's own JSON.
bj::object public_json(const Entry& entry);
bj::array public_json(const std::vector<Entry>& entries);

}  // namespace squall::commons
