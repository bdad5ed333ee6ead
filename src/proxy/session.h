#pragma once

#include <list>
#include <memory>

#include "proxy/pool.h"
#include "proxy/route.h"
#include "tasks/desk.h"
#include "wire/http_head.h"

namespace squall::proxy {

class Session;

// What one thread's sessions of one route share.
struct Port {
  Port(Loop& loop, tasks::Desk& desk, const std::shared_ptr<const Route>& route)
      : loop(loop), desk(desk), route(route), pool(loop, route->destination) {}

  Loop& loop;
  tasks::Desk& desk;
  std::shared_ptr<const Route> route;
  Pool pool;
  std::list<std::unique_ptr<Session>> sessions;
  // Reused by every request, so that the hot path allocates nothing.
  wire::Head request;
  wire::Head reply;
  std::string forwarded;
};

// One client's connection.
class Session : public Stream::Owner {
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

  std::list<std::unique_ptr<Session>>::iterator place;

 protected:
  // Closes the client's connection; the session is destroyed once the stack has unwound.
  void leave();
  bool gone() const { return gone_; }
  Duration silence() const { return port_.loop.now() - heard_; }

  Port& port_;
  Stream client_;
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

}  // namespace squall::proxy
