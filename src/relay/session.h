#pragma once

#include <list>
#include <memory>

#include "net/pool.h"
#include "protocols/http/head.h"
#include "relay/route.h"
#include "tasks/call_policy.h"

namespace squall::relay {

class Session;

// What the sessions of one route share on one thread.
struct Port {
  Port(net::Loop& loop, tasks::CallPolicy& policy, const std::shared_ptr<const Route>& route)
      : loop(loop), policy(policy), route(route), pool(loop, route->destination) {}

  net::Loop& loop;
  tasks::CallPolicy& policy;
  std::shared_ptr<const Route> route;
  net::Pool pool;
  std::list<std::unique_ptr<Session>> sessions;
  // Reused by every request, so that the hot path allocates nothing.
  protocols::Head request;
  protocols::Head reply;
  std::string forwarded;
};

// One client's connection.
class Session : public net::Stream::Owner {
 public:
  Session(Port& port, Fd socket);
  // With a stream that is yet to be opened. Only a client's own connection is `counted`.
  Session(Port& port, bool counted);
  ~Session() override;

  // Called about once a second, to enforce the time limits.
  virtual void sweep() = 0;
  // Ends the connection as soon as that harms no call; an idle one at once, if `now`.
  virtual void drain(bool now) = 0;
  // Lets go of a call that a fault holds, if its experiment has stopped.
  virtual void review() {}
  // Whether closing it would cost its client no more than a new connection.
  virtual bool expendable() const { return false; }
  // Whether it has a request open that began before that time.
  virtual bool busy_since(Duration /*time*/) const { return false; }
  // Whether a real upstream owes it something, or expects to hear from it in time.
  virtual bool awaits_upstream() const { return false; }
  // Whether it has a receive open that would go on taking messages if its client were stopped.
  virtual bool polls() const { return false; }

  std::list<std::unique_ptr<Session>>::iterator place;

 protected:
  // Closes the client's connection; the session is destroyed once the stack has unwound.
  void leave();
  bool gone() const { return gone_; }
  Duration silence() const { return port_.loop.now() - heard_; }

  Port& port_;
  net::Stream client_;
  Duration heard_;  // when either side last sent something

 private:
  std::shared_ptr<tasks::Counters> counters_;
  bool gone_ = false;
};

// Makes a session that the port owns.
template <class Kind, class... Arguments>
Kind& add_session(Port& port, Arguments&&... arguments) {
  auto session = std::make_unique<Kind>(port, std::forward<Arguments>(arguments)...);
  auto& made = *session;
  made.place = port.sessions.insert(port.sessions.begin(), std::move(session));
  return made;
}

}  // namespace squall::relay
