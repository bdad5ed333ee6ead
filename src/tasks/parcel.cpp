#include "tasks/parcel.h"

#include <algorithm>

namespace squall::tasks {
namespace {

auto same_as(const wire::Message& message) {
  return [&message](const Copy& copy) {
    if (copy.message.queue != message.queue) return false;
    const bool both_named = !copy.message.id.empty() && !message.id.empty();
    return both_named ? copy.message.id == message.id : copy.message.bytes == message.bytes;
  };
}

}  // namespace

bool Parcel::is(const wire::Message& message) const {
  return std::ranges::any_of(copies_, same_as(message));
}

void Parcel::add(const wire::Message& message, bool stream) {
  const auto known = stream ? std::ranges::find_if(copies_, same_as(message)) : copies_.end();
  if (known == copies_.end() || (message.id.empty() && !known->message.id.empty()))
    copies_.push_back({message, stream});
  else if (!message.id.empty())
    known->message.id = message.id;
}

void Parcel::take(const wire::Message& message, const wire::QueueCommand& command) {
  if (command.stream) {
    add(message, true);
    if (!command.group.empty())
      std::ranges::find_if(copies_, same_as(message))->group = command.group;
    return;
  }
  remove(message);
  taken_ = message.bytes;
  if (!command.moves_to.empty()) add({command.moves_to, "", message.bytes}, false);
}

void Parcel::remove(const wire::Message& message) {
  const auto found = std::ranges::find_if(copies_, same_as(message));
  if (found != copies_.end()) copies_.erase(found);
}

}  // namespace squall::tasks
