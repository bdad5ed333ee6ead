#include "tasks/body_shape.h"

#include <deque>

#include "base/limits.h"
#include "base/text.h"
#include "base/url.h"
#include "infer/api_words.h"
#include "infer/digests.h"
#include "protocols/json.h"

namespace squall::tasks {
namespace {

// An object may be keyed by tokens, ids or people's names, so only words common in APIs stay.
std::string field_name(std::string_view name, const Redactor& redactor) {
  const bool harmless = name.size() <= limits::name_bytes &&
                        (name == "ok" || infer::is_api_word(name)) && redactor.redact(name) == name;
  return harmless ? std::string(name) : "#" + infer::exact_digest(name);
}

}  // namespace

history::BodyShape shape_of(std::string_view body, std::string_view query,
                            const Redactor& redactor) {
  history::BodyShape shape{.partial = body.size() > limits::shaped_body_bytes};
  std::size_t taken = 0;
  const auto has_room = [&] {
    if (++taken > limits::shape_fields) shape.partial = true;
    return taken <= limits::shape_fields;
  };
  for (const auto pair : split(query, '&')) {
    const auto name = pair.substr(0, pair.find('='));
    const auto value = pair.substr(std::min(name.size() + 1, pair.size()));
    if (!pair.empty() && has_room())
      shape.fields.push_back({"?" + field_name(percent_decode(name), redactor),
                              infer::exact_digest(percent_decode(value))});
  }
  const auto root = body.size() > limits::shaped_body_bytes ? nullptr : protocols::parsed(body);
  if (!root.is_structured()) {
    if (!body.empty()) shape.fields.push_back({"", infer::exact_digest(body)});
    return shape;
  }
  for (std::deque waiting{std::pair(std::string(), &root)}; !waiting.empty(); waiting.pop_front()) {
    const auto& [path, value] = waiting.front();
    if (const auto* object = value->if_object(); object != nullptr && !object->empty()) {
      for (const auto& member : *object)
        if (has_room())
          waiting.emplace_back(path + "/" + field_name(member.key(), redactor), &member.value());
    } else if (const auto* items = value->if_array(); items != nullptr && !items->empty()) {
      for (std::size_t i = 0; i < items->size() && has_room(); ++i)
        waiting.emplace_back(path + "/" + std::to_string(i), &(*items)[i]);
    } else if (value->is_string() || value->is_number()) {
      shape.fields.push_back({path, infer::exact_digest(protocols::text_at(*value))});
    } else {
      shape.fields.push_back({path, boost::json::serialize(*value)});
    }
  }
  return shape;
}

}  // namespace squall::tasks
