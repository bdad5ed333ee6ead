#pragma once

#include <functional>
#include <map>
#include <memory>

#include "capture/upstream_proxies.h"
#include "net/lookups.h"
#include "net/stream.h"

namespace squall::capture {

// What the connections of a forward proxy share.
struct Links {
  Links(net::Loop& loop, UpstreamProxies upstream_proxies)
      : loop(loop), upstream_proxies(std::move(upstream_proxies)), lookups(loop) {}

  // Keeps the connection until it is dropped.
  template <class Connection, class... Arguments>
  Connection& add(Arguments&&... arguments) {
    auto made = std::make_shared<Connection>(*this, std::forward<Arguments>(arguments)...);
    open[made.get()] = made;
    return *made;
  }
  void drop(const void* connection);

  net::Loop& loop;
  UpstreamProxies upstream_proxies;
  net::Lookups lookups;
  std::map<const void*, std::shared_ptr<void>> open;
  // Each connection to a host that is no dependency holds a copy.
  std::shared_ptr<const char> to_other_host = std::make_shared<char>();
  std::uint64_t other_hosts_dialled = 0;
  // The last host that a tunnel failed to reach without being able to tell its client, and why.
  std::pair<Address, std::string> last_refusal;
};

// Two connections joined, passing on back-pressure and the way that each ends. A derived class must
// have no other base, as it is dropped by this base's address.
class Link : public net::Stream::Owner, public std::enable_shared_from_this<Link> {
 public:
  Link(Links& links, Fd socket, ssl_ctx_st* tls)
      : links_(links), near_(links.loop, *this, std::move(socket), tls) {}

 protected:
  // Both replace the far connection. What is sent meanwhile is kept.
  void dial(const std::shared_ptr<const net::Destination>& destination);
  void dial(const Url& origin);
  void note_other_host();
  void send(std::string_view bytes);
  // Answers with squall's own error, and closes.
  void complain(int status, const std::string& why);
  void abort();
  void regulate();
  bool over() const { return over_; }

  void on_drained(net::Stream& from) override;
  virtual void on_unreachable(const std::string& why) = 0;
  virtual bool holds_input() const { return false; }

  Links& links_;
  net::Stream near_;
  std::unique_ptr<net::Stream> far_;

 private:
  void on_end(net::Stream& from, net::Stream::End end) final;

  std::string unsent_;
  std::shared_ptr<const char> to_other_host_;
  bool finding_ = false;
  bool over_ = false;
};

}  // namespace squall::capture
