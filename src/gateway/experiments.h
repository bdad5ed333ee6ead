#pragma once

#include <list>
#include <map>
#include <memory>

#include "gateway/api.h"
#include "gateway/armed_experiment.h"
#include "gateway/fleet.h"
#include "gateway/results.h"
#include "protocols/spans.h"

namespace squall::gateway {

// Arms, halts and finishes experiments. For the gateway's own thread.
class Experiments {
 public:
  Experiments(net::Loop& loop, Workers& workers, Listeners& listeners, std::string ledger);
  ~Experiments();

  // Experiments that are armed keep the plan that they were armed with.
  void use(std::shared_ptr<const plan::Plan> plan);
  const plan::Plan& plan() const { return *plan_; }

  // From now on, experiments are the whole fleet's.
  void join_fleet(const std::string& url, const Address& admin);
  // Calls back with the fleet's replicas, for arm(). Outside a fleet it calls back at once, with
  // none.
  void list_replicas(const std::function<void(const fleet::ReplicaList&)>& answer);
  // These two throw Refused.
  Arming arm(const std::string& name, const Request& request, const fleet::ReplicaList& listed);
  // An empty name halts every experiment. Returns the names of those that it stopped.
  std::vector<std::string> halt(const std::string& name, const std::string& by);
  // Stops all, and judges what has been seen without waiting for open tasks.
  void shut_down(const std::string& why);
  bool is_starting(const std::string& run) const;
  bool idle() const;

  // While this is on, bodies are searched for JSON keys, which means buffering each request's
  // start.
  void sample_bodies(bool on);
  void spans_ended(const std::vector<protocols::RootSpan>& spans);

  // Takes in what has happened since the last tick, so that armed() counts every task so far.
  void advance();
  std::vector<ArmedState> armed() const;
  std::vector<DependencyState> dependencies() const;
  // The state of a run with no result yet. If another replica has finished it, this also starts
  // fetching the result.
  std::optional<ArmedState> running(const std::string& run);
  // The result as JSON, of one of the latest runs.
  const std::string* result(const std::string& run) const { return results_.find(run); }

  struct Totals {
    std::uint64_t treated = 0;
    std::uint64_t faults_fired = 0;
    std::uint64_t aborts = 0;
  };
  std::map<std::string, Totals> totals() const;
  Results::Counts verdicts(const std::string& name) const { return results_.counts(name); }

 private:
  const plan::Experiment& armable(const std::string& name, const Request& request);
  std::vector<std::shared_ptr<tasks::Admission>> admissions() const;
  void update_policy();
  std::vector<std::string> stop(const std::string& name, const blast::Stop& stop);
  void finish(ArmedExperiment& armed);

  net::Loop& loop_;
  Workers& workers_;
  Listeners& listeners_;
  std::shared_ptr<const plan::Plan> plan_;
  Redactor redactor_;
  std::list<ArmedExperiment> armed_;
  std::list<ArmedExperiment> clearing_;  // finished, and still removing canaries' messages
  std::map<std::string, Totals> totals_;
  net::Timer timer_;
  int samplers_ = 0;
  bool spans_seen_ = false;
  bool shutting_down_ = false;
  std::optional<Fleet> fleet_;
  Results results_;
};

}  // namespace squall::gateway
