#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/event.h"
#include "plan/plan.h"

namespace squall::runner {

// What squall sends for one task, turn by turn, and what it keeps of each reply for the next. A
// task without `turns` is a conversation of one turn.
class Conversation {
 public:
  // `payload` is the first turn's, which a fault may have corrupted.
  Conversation(const plan::Task& task, std::string id, std::string payload);

  // The task that follows this one, with its cookies and values. It repeats the turns from the
  // second on, or with `from_start` all of them.
  Conversation continued_as(const std::string& id, bool from_start) const;

  const std::string& id() const { return id_; }
  // Sets the members that say how many turns there are, and which conversation they continue.
  void describe(const plan::Agent& agent, history::TaskStart& start) const;

  // These are of the current turn, which counts from 1 within the task.
  void go_to(int turn) { turn_ = turn; }
  const std::string& written_payload() const;
  std::string payload() const;
  std::string target() const;
  plan::Pairs headers() const;
  plan::Command command(const plan::Command& usual) const;
  plan::Pairs environment(const plan::Pairs& written) const;

  // Keeps the reply's cookies and named values. Returns them, since each may be a secret.
  std::vector<std::string> hear(const plan::Pairs& fields, std::string_view body);
  // Why the next turn cannot be sent, if there is one and it cannot.
  std::optional<history::Gap> obstacle() const;

 private:
  enum class Place { text, json, url };
  int turn_count() const;
  std::size_t index() const {
    return static_cast<std::size_t>(skipped_) + static_cast<std::size_t>(turn_) - 1;
  }
  bool resumes() const;
  bool lacks_value(std::string_view text) const;
  bool names_session(const plan::Agent& agent) const;
  // `label` is what stands before the text: a header's name, or the argument before.
  std::string filled(std::string_view text, Place place, const std::string& label = "") const;
  void take_cookie(std::string_view field, std::vector<std::string>& taken);

  const plan::Task* task_;
  std::string id_;
  std::string began_as_;  // the id of the task that began the conversation
  std::string first_payload_;
  int turn_ = 1;
  int skipped_ = 0;      // turns of the file that this task leaves out
  int sent_before_ = 0;  // turns of earlier tasks in the conversation
  std::map<std::string, std::string, std::less<>> values_;
  std::map<std::string, std::string, std::less<>> cookies_;
};

}  // namespace squall::runner
