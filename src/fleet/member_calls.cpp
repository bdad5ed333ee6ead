#include <algorithm>

#include "base/random.h"
#include "fleet/member.h"
#include "infer/digests.h"
#include "tasks/canary.h"

// What a member does for the I/O threads: claiming a task, and keeping a treated call for its turn.
namespace squall::fleet {

class Member::Wait final : public tasks::FleetBarrier {
 public:
  Wait(std::shared_ptr<Member> member, std::string_view key, std::string tag)
      : member_(std::move(member)), key_(key), tag_(std::move(tag)) {}

  ~Wait() override {
    const auto held = member_->lock();
    const auto task = member_->followed_.find(tag_);
    if (task == member_->followed_.end()) return;
    --task->second.waiting;
    member_->end_turn(tag_, task->second);
  }

  bool has_come() override {
    const auto held = member_->lock();
    const auto task = member_->followed_.find(tag_);
    return task == member_->followed_.end() || task->second.granted || member_->lifted_ ||
           member_->now() >= until_;
  }

  std::optional<tasks::CallHandle> take(const plan::Dependency& dependency,
                                        const protocols::Head& head,
                                        protocols::Request& request) override {
    return member_->begin(dependency, key_, head, request);
  }

 private:
  std::shared_ptr<Member> member_;
  std::string key_;
  std::string tag_;
  Duration until_ = member_->now() + limits::fleet_wait;
};

std::unique_ptr<tasks::FleetBarrier> Member::turn_for(std::string_view key) {
  const auto held = lock();
  const auto* tag = task_of(key);
  const auto task = tag == nullptr ? followed_.end() : followed_.find(*tag);
  if (task == followed_.end() || !task->second.treated || lifted_) return nullptr;
  ++task->second.waiting;
  if (!std::exchange(task->second.asked, true)) {
    next_.turns_wanted.push_back(*tag);
    notify_urgent();
  }
  return std::make_unique<Wait>(shared_from_this(), key, *tag);
}

void Member::end_turn(const std::string& tag, Followed& task) {
  if (task.waiting > 0 || !task.granted) return;
  task.asked = task.granted = false;
  next_.turns_done.push_back(tag);
  notify_urgent();
}

void Member::notify_urgent() const {
  if (on_urgent) on_urgent();
}

// A key may be a secret, so replicas exchange only a digest by which they can recognise it.
std::string Member::index_of(std::string_view key) const {
  return tasks::may_be_canary(key) ? std::string(key) : infer::exact_digest(key, 32);
}

// RecentKeys' hash is unsalted, so it is sent XORed with a mask that needs the fleet's salt.
std::uint64_t Member::mask_for(const std::string& tag) {
  return mix(0, infer::exact_digest(tag, 32));
}

// Tries each stretch of the text that is as long as a key, and is no part of a longer word.
const std::string* Member::mentioned_by_digest(std::string_view text) {
  std::set<std::size_t> sizes;
  for (const auto& [tag, task] : followed_)
    if (task.key_bytes > 0) sizes.insert(task.key_bytes);
  for (const auto size : sizes)
    for (std::size_t at = 0; at + size <= text.size(); ++at) {
      const auto key = text.substr(at, size);
      if (!stands_alone(text, at, size) || !considers(key)) continue;
      if (const auto* tag = task_of(key); tag != nullptr && followed_.contains(*tag)) return tag;
    }
  return nullptr;
}

bool Member::has_room(blast::Cohort cohort) {
  const bool treated = cohort == blast::Cohort::treatment;
  const auto asked_for = std::ranges::count_if(followed_, [&](const auto& task) {
    return task.second.claimed && task.second.treated == treated;
  });
  return !lifted_ && now() < lease_ && claims_ < limits::fleet_claims &&
         asked_for < (treated ? progress_report_.treated_room : progress_report_.control_room);
}

const std::string* Member::take_in(std::string_view key, blast::Cohort cohort, bool fronted) {
  const Enrolment claim{.tag = index_of(key),
                        .id = tasks::live_task_id(key),
                        .key_bytes = key.size(),
                        .group = group_of(cohort),
                        .fronted = fronted,
                        .at = now(),
                        .key_hash = blast::RecentKeys::hash_of(key) ^ mask_for(index_of(key))};
  follow(claim);
  followed_.at(claim.tag).claimed = true;
  next_.claims.push_back(claim);
  ++claims_;
  notify_urgent();
  return task_of(key);
}

}  // namespace squall::fleet
