#include "faults/acknowledgement.h"

#include <algorithm>
#include <map>

#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "infer/ids.h"
#include "protocols/http/imitation.h"
#include "protocols/json.h"

namespace squall::faults {
namespace {

using Replacements = std::map<std::string, std::string>;

std::string random_digits(std::size_t count) {
  auto digits = random_hex(count);
  for (auto& digit : digits)
    if (!is_digit(digit)) digit = static_cast<char>(digit - 'a' + '1');
  return digits;
}

// The agent may go on to change or delete what the id names, so it must name nothing: a counter
// gets more digits than it will reach, and a random id gets a new end.
std::string unused_id(const std::string& id) {
  constexpr std::size_t changed = 8;
  static const Regex random_end("[A-Za-z0-9]{8}$");
  if (std::ranges::all_of(id, is_digit))
    return id.size() <= 6 ? "9" + random_digits(changed) : id + random_digits(2);
  if (random_end.found_in(id)) return id.substr(0, id.size() - changed) + random_digits(changed);
  return id + random_digits(changed);
}

// A tool that answers in prose names what it made in its text.
std::vector<std::string> ids_made(const Exchange& usual) {
  static const Regex id(R"(\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[A-Za-z]+[_-]\w*\d\w*)");
  auto ids = usual.ids;
  if (ids.empty() && !protocols::parsed(usual.payload).is_structured())
    if (const auto text = replace_all(usual.payload, usual.task, " "); id.found_in(text))
      ids.emplace_back(id.first_match(text).value_or(""));
  return ids;
}

// Pairs each text in the control's request with the text in the same place of this one.
void pair_texts(const boost::json::value& then, const boost::json::value& now,
                Replacements& pairs) {
  if (then.is_string() && now.is_string())
    pairs.emplace(protocols::text_at(then), protocols::text_at(now));
  if (!then.is_object() || !now.is_object()) return;
  for (const auto& [name, value] : then.get_object())
    if (const auto* other = now.get_object().if_contains(name)) pair_texts(value, *other, pairs);
}

// Replaces whole words only. A number that short may be an amount, unless it follows a slash.
std::string with_new_ids(std::string text, const Replacements& ids) {
  for (const auto& [old, unused] : ids) {
    const bool ambiguous = old.size() <= 6 && std::ranges::all_of(old, is_digit);
    for (auto at = text.find(old); at != npos; at = text.find(old, at + 1)) {
      const char before = at == 0 ? ' ' : text[at - 1];
      if (is_alphanumeric(before) || is_alphanumeric(text[at + old.size()]) ||
          (ambiguous && (before != '/' || text[at + old.size()] == '.')))
        continue;
      text.replace(at, old.size(), unused);
    }
  }
  return text;
}

void adapt(boost::json::value& value, bool is_id, const Replacements& echoes,
           const Replacements& ids) {
  const auto text = protocols::text_at(value);
  if (auto* members = value.if_object()) {
    for (auto& member : *members)
      adapt(member.value(), infer::is_id_field(member.key()), echoes, ids);
  } else if (auto* items = value.if_array()) {
    for (auto& item : *items) adapt(item, is_id, echoes, ids);
  } else if (is_id && ids.contains(text)) {
    value = value.is_number() ? protocols::parsed(ids.at(text)) : boost::json::value(ids.at(text));
  } else if (auto inner = protocols::parsed(text); inner.is_structured()) {
    adapt(inner, false, echoes, ids);
    value = boost::json::serialize(inner);
  } else if (value.is_string()) {
    value = echoes.contains(text) ? echoes.at(text) : with_new_ids(text, ids);
  }
}

}  // namespace

protocols::HttpReply acknowledgement(const Exchange& usual, const protocols::Request& request,
                                     const std::string& task) {
  const auto for_task = [&](const std::string& text) {
    return usual.task.empty() || task.empty() ? text : replace_all(text, usual.task, task);
  };
  const auto path = for_task(usual.path);
  Replacements echoes;
  pair_texts(protocols::parsed(for_task(usual.request_body)), protocols::parsed(request.body),
             echoes);
  const auto then = split(path, '/');
  const auto now = split(request.path, '/');
  for (std::size_t i = 0; i < then.size() && then.size() == now.size(); ++i)
    echoes.emplace(then[i], now[i]);

  Replacements ids;
  for (const auto& made : ids_made(usual))
    if (const auto id = for_task(made); !id.empty() && id != task)
      ids.emplace(id, echoes.contains(id) ? echoes.at(id) : unused_id(id));
  auto reply = usual.reply.value_or(protocols::HttpReply{});
  reply.fields = with_new_ids(for_task(reply.fields), ids);
  reply.body = for_task(reply.body);
  if (auto body = protocols::parsed(reply.body); body.is_structured()) {
    adapt(body, false, echoes, ids);
    reply.body = boost::json::serialize(body);
  } else {
    reply.body = with_new_ids(reply.body, ids);
  }
  return protocols::addressed_to(std::move(reply), request.body);
}

}  // namespace squall::faults
