#include "faults/corrupt.h"

#include "base/regex.h"
#include "base/text.h"
#include "base/words.h"
#include "faults/fault.h"
#include "infer/ids.h"
#include "protocols/http/sse.h"
#include "protocols/json.h"

namespace squall::faults {
namespace {

namespace bj = boost::json;
using plan::Mutation;

// Stands in the document while it is serialized, as JSON cannot hold what replaces it.
constexpr std::string_view marker = "SQUALLMUTATIONMARKER";

std::string pointer_token(std::string_view key) {
  return "/" + replace_all(replace_all(key, "~", "~0"), "/", "~1");
}

// The shallowest member that `fits`.
template <class Fits>
std::optional<std::string> guess(const bj::value& root, Fits fits) {
  std::vector<std::pair<std::string, const bj::value*>> places{{"", &root}};
  for (std::size_t next = 0; next < places.size(); ++next) {
    const auto [pointer, value] = places[next];
    if (const auto* object = value->if_object()) {
      for (const auto& member : *object) {
        if (fits(member.key(), member.value())) return pointer + pointer_token(member.key());
        if (member.value().is_structured())
          places.emplace_back(pointer + pointer_token(member.key()), &member.value());
      }
    } else if (const auto* array = value->if_array(); array != nullptr && !array->empty()) {
      places.emplace_back(pointer + "/0", &array->front());
    }
  }
  return std::nullopt;
}

// Ids are spared for as long as there is anything else, so the task can still be followed.
std::optional<std::string> field_of(const bj::value& root, const plan::Corrupt& fault, bool text) {
  if (fault.field) return fault.field;
  for (const bool spare_ids : {true, false})
    for (const bool only_text : {true, text})
      if (auto found = guess(root, [&](std::string_view key, const bj::value& value) {
            return !infer::is_version_field(key) && !(spare_ids && infer::is_id_field(key)) &&
                   (!only_text || value.is_string());
          }))
        return found;
  return std::nullopt;
}

bj::value* at(bj::value& root, const std::optional<std::string>& pointer) {
  bj::error_code error;
  return pointer ? root.find_pointer(*pointer, error) : nullptr;
}

bool change_version(bj::value& root, const plan::Corrupt& fault) {
  auto* version =
      at(root, fault.version_field ? fault.version_field
                                   : guess(root, [](std::string_view key, const bj::value& value) {
                                       return infer::is_version_field(key) && value.is_primitive();
                                     }));
  if (version == nullptr) return false;
  static const Regex number("[0-9]+");
  const std::string unheard_of = contains(bj::serialize(*version), "999") ? "7777" : "999";
  if (!version->is_string()) {
    *version = std::stoi(unheard_of);
    return true;
  }
  const std::string text(version->get_string());
  *version = number.found_in(text) ? number.replace(text, unheard_of) : text + "-" + unheard_of;
  return true;
}

bool remove_field(bj::value& root, const std::optional<std::string>& pointer) {
  auto* field = at(root, pointer);
  if (field == nullptr || field == &root) return false;
  const auto slash = pointer->rfind('/');
  auto* parent = at(root, pointer->substr(0, slash));
  if (auto* array = parent->if_array())
    array->erase(field);
  else
    parent->get_object().stable_erase(
        replace_all(replace_all(pointer->substr(slash + 1), "~1", "/"), "~0", "~"));
  return true;
}

bool change_type(bj::value* field) {
  if (field == nullptr) return false;
  *field = field->is_string() ? bj::value(12345) : bj::value("not the expected type");
  return true;
}

std::string_view foreign_text(Mutation mutation, bool in_json) {
  switch (mutation) {
    case Mutation::invalid_utf8: return " \xC3\x28\xFF";
    case Mutation::lone_surrogate: return in_json ? " \\ud83d" : " \xED\xA0\xBD";
    case Mutation::nul: return in_json ? "\\u0000" : std::string_view("\0", 1);
    default:
      // A combining accent, a zero-width space, an emoji sequence, Arabic and a line separator.
      return " e\u0301\u200B\U0001F469\u200D\U0001F4BB \u0645\u0631\u062D\u0628\u0627\u2028\u65E5";
  }
}

std::optional<std::string> add_text(bj::value& root, Mutation mutation,
                                    const plan::Corrupt& fault) {
  auto* field = at(root, field_of(root, fault, true));
  if (field == nullptr || !field->is_string()) field = at(root, field_of(root, {}, true));
  if (field == nullptr || !field->is_string()) return std::nullopt;
  field->get_string().append(marker);
  return replace_all(bj::serialize(root), marker, foreign_text(mutation, true));
}

std::optional<std::string> mutate_json(std::string_view text, bj::value root, Mutation mutation,
                                       const plan::Corrupt& fault) {
  const auto if_changed = [&](bool changed) {
    return changed ? std::optional(bj::serialize(root)) : std::nullopt;
  };
  switch (mutation) {
    case Mutation::truncated_json:
      return std::string(first_bytes(trim(text), trim(text).size() * 3 / 4));
    case Mutation::wrong_schema_version: return if_changed(change_version(root, fault));
    case Mutation::missing_field:
      return if_changed(remove_field(root, field_of(root, fault, false)));
    case Mutation::wrong_type:
      return if_changed(change_type(at(root, field_of(root, fault, false))));
    default: return add_text(root, mutation, fault);
  }
}

std::optional<std::string> mutate_events(std::string_view text, Mutation mutation,
                                         const plan::Corrupt& fault) {
  std::size_t offset = 0;
  for (const auto& event : protocols::EventSplitter().feed(text)) {
    const auto data = protocols::event_data(event);
    if (const auto changed = data.starts_with('{') ? mutate(data, mutation, fault) : std::nullopt)
      return std::string(text).replace(
          offset + static_cast<std::size_t>(data.data() - event.data()), data.size(), *changed);
    offset += event.size();
  }
  return std::nullopt;
}

}  // namespace

std::optional<Action> decide(const plan::Corrupt& /*corrupt*/, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.rewrites = true};
}

std::optional<std::string> mutate(std::string_view text, Mutation mutation,
                                  const plan::Corrupt& fault) {
  if (trim(text).empty()) return std::nullopt;
  if (mutation == Mutation::empty) return "";
  if (mutation == Mutation::bom) return "\xEF\xBB\xBF" + std::string(text);
  if (auto root = protocols::parsed(text); root.is_structured())
    return mutate_json(text, std::move(root), mutation, fault);
  if (contains(text, "\n") && protocols::event_data(text).starts_with('{'))
    return mutate_events(text, mutation, fault);
  if (mutation < Mutation::invalid_utf8) return std::nullopt;
  return std::string(text).insert(text.find_last_not_of("\r\n") + 1, foreign_text(mutation, false));
}

std::vector<Mutation> mutations_for(const plan::Corrupt& fault, std::string_view sample) {
  if (!fault.mutations.empty()) return fault.mutations;
  std::vector<Mutation> fitting;
  for (const auto& name : all_words<Mutation>())
    if (const auto mutation = *from_word<Mutation>(name); mutate(sample, mutation, fault))
      fitting.push_back(mutation);
  return fitting;
}

bool must_be_rejected(Mutation mutation, const plan::Corrupt& fault) {
  return mutation == Mutation::truncated_json || mutation == Mutation::empty ||
         mutation == Mutation::wrong_schema_version ||
         (fault.field && (mutation == Mutation::missing_field || mutation == Mutation::wrong_type));
}

}  // namespace squall::faults
