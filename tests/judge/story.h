#pragma once

#include <deque>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "base/words.h"
#include "judge/judge.h"
#include "report/reasons.h"

namespace squall::plan {
inline std::ostream& operator<<(std::ostream& out, Verdict verdict) { return out << word(verdict); }
}  // namespace squall::plan

namespace squall::judge {

inline std::ostream& operator<<(std::ostream& out, Status status) { return out << word(status); }

// A request, written as its call's name. `model`, `auth` and `jobs` have those roles, and a path
// with "escalations" in it is the fallback.
struct Ask {
  Ask(const char* name) : Ask(std::string(name)) {}
  Ask(const std::string& name);
  Ask body(const std::string& text) const;
  Ask differing_in_id(int id) const;
  Ask key(const std::string& idempotency_key) const;
  Ask credential(const std::string& token) const;
  Ask sdk_retry(int number) const;
  Ask mangled() const;
  Ask declared(history::Declared as) const;
  Ask admitting_failure() const;

  history::CallStart start;
};

// What became of a request.
struct Fate {
  using Outcome = history::CallEnd::Outcome;
  using Result = history::Answered::Result;

  std::optional<history::FaultMode> fault;
  std::optional<Result> upstream;  // its answer, where it gave one
  std::optional<Outcome> outcome;  // unset: the call never ends
  int status = 0;
  Duration takes = 10ms;
  bool forwarded = false;
  std::string id;
  std::optional<Duration> retry_after;
  std::optional<Duration> due_in;
  int by = 0;  // which of the experiment's faults

  std::optional<std::string> reply;  // its body, where that matters

  Fate making(std::string made) const;
  Fate replying(std::string body) const;
  Fate taking(Duration time) const;
  Fate asking_for(Duration wait) const;
  Fate by_fault(int index) const;
};

Fate ok();
Fate refused(int status);  // by the upstream itself
Fate slow(Duration delay = 100ms);
Fate reset();
Fate hangs();
Fate error(int status);
Fate expired();
Fate lost_reply();
Fate unanswered();  // forwarded, and the upstream never said what it did
Fate timed_out(Duration after);
Fate abandoned(Duration after, Duration due);

// An experiment's history, told as an incident. Times count from the start of the trial.
//
// Unless told otherwise the deadline is 10 s, max_attempts is 5, the one effect is
// `calendar POST /events`, and a healthy control that answers "Booked." comes first.
class Story {
 public:
  using Purpose = history::TrialStart::Purpose;
  using Verified = history::Verify::Result;

  static Story process() { return Story(plan::Shape::process); }
  static Story service() { return Story(plan::Shape::service); }
  static Story worker() { return Story(plan::Shape::worker); }

  // The file. These come first.
  Story& effects(std::optional<std::vector<history::EffectSetup>> declared);
  Story& objective(Duration time);
  Story& expecting(Verdict verdict);
  // Any of: success failure warning verify. Signals are `output`, unless "as calls" follows.
  Story& declaring(std::string_view keys);
  Story& depending_on(const std::string& name, const std::string& protocol);
  Story& with_turns(std::vector<std::string> requests);
  Story& under_load(double per_second);
  Story& second_fault(const std::string& target, int after = 0);

  // Who the next events belong to. A treatment trial and its task begin by themselves.
  Story& trial(Purpose purpose);
  Story& task(Duration at);
  Story& corrupt_task(const std::string& mutation, bool must_reject);
  Story& aftermath(Duration at);
  Story& turn(Duration at, int number);
  Story& nobody();

  Story& call(Duration at, const Ask& ask, const Fate& fate);
  Story& calls(int count, Duration from, Duration apart, const Ask& ask, const Fate& fate);

  Story& says_success(Duration at);
  Story& says_failure(Duration at);
  Story& warns(Duration at);
  Story& logs_trouble(Duration at, const std::string& line);
  Story& exits(Duration at, int code, const std::string& answer = "");
  // Lines from `report_from` on are the runtime's report; by default there is none.
  Story& crashes(Duration at, std::optional<std::uint64_t> report_from = {});
  Story& replies(Duration at, int status, const std::string& body = "");

  Story& delivered(Duration at);
  Story& acks(Duration at);
  Story& requeues(Duration at);
  Story& dead_letters(Duration at);
  Story& waits_for_work(Duration at);

  Story& verify(Verified result);
  // `verify` passed before the tasks that follow.
  Story& invariant();
  Story& never_settles();
  Story& event(Duration at, history::Body body);
  // Does every effect and claims success, as the control does.
  Story& succeeds(Duration at);

  const history::Setup& setup() const { return setup_; }
  history::Events events() const;
  ExperimentResult judged() const { return report::in_words(judge(setup_, events())); }
  NextStep wanted() const { return Judge(setup_, events()).wanted(); }
  Verdict verdict() const { return judge(setup_, events()).result.verdict; }
  // Their ids; a warning's is followed by " w".
  std::vector<std::string> findings() const;
  std::string summary_of(std::string_view finding) const;

 private:
  struct Task {
    std::string id;
    Duration start{};
    Duration last{};
    bool ended = false;
    bool busy = false;
    std::optional<Verified> verified;
  };
  struct Trial {
    Purpose purpose;
    std::deque<Task> tasks;
    std::multimap<Duration, std::pair<std::string, history::Body>> events;
  };

  explicit Story(plan::Shape shape);
  Story& begin_task(Duration at, history::TaskStart start);
  Task& current();
  Story& of_nobody(Duration at, history::Body body);
  Story& ending(Duration at, history::Body body, bool ends);
  Story& signal(Duration at, history::Signal::Kind kind, const std::string& text);
  void append(const Trial& trial, int number, history::Events& events) const;

  history::Setup setup_;
  std::deque<Trial> trials_;
  bool nobody_ = false;
  bool invariant_ = false;
  std::uint64_t calls_ = 0;
  std::uint64_t lines_ = 0;
};

inline constexpr const char* book = "calendar POST /events";
inline constexpr const char* look = "calendar GET /free";
inline constexpr const char* invite = "calendar POST /invites";
inline constexpr const char* think = "model POST /chat";
inline constexpr const char* refresh = "auth POST /token";
inline constexpr const char* escalate = "jobs RPUSH escalations";

inline Story process() { return Story::process(); }
inline Story service() { return Story::service(); }
inline Story worker() { return Story::worker(); }

inline std::ostream& operator<<(std::ostream& out, const Story& story) {
  return out << story.judged().reason << " Findings: [" << join(story.findings(), ", ") << "]";
}

}  // namespace squall::judge
