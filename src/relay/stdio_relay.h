#pragma once

#include <functional>
#include <map>
#include <string>

#include "net/stream.h"
#include "tasks/call_policy.h"

namespace squall::relay {

// Relays MCP's lines between a client and a stdio server. A response that a fault holds is
// overtaken by later ones, as JSON-RPC allows.
class StdioRelay final : net::Stream::Owner {
 public:
  struct Ends {
    Fd client;
    Fd server_input;
    Fd server_output;
  };
  // `session` tells this server's calls from those of others of its kind. After `kill`, the
  // server's output ends.
  StdioRelay(net::Loop& loop, tasks::CallPolicy& policy, const plan::Dependency& dependency,
             std::string session, Ends ends, std::function<void()> kill);
  bool over() const { return !client_.is_open(); }

 private:
  using Outcome = tasks::CallEnd::Outcome;
  struct Call {
    tasks::CallHandle handle;
    protocols::Request request;
    enum class Then { wait, send, die, ping } then = Then::wait;
    Duration due{};
    std::string line;  // to be sent then
    tasks::CallEnd end;
  };
  // Passes on as it comes a line that is too long to hold.
  struct Lines {
    std::string partial;
    bool overlong = false;
  };

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& from) override;

  void from_client(const std::string& line);
  void from_server(const std::string& line);
  void break_reply(Call& call);
  void act();
  void end_calls(Outcome outcome);
  void regulate();

  tasks::CallPolicy& policy_;
  const plan::Dependency& dependency_;
  std::string session_;
  std::function<void()> kill_;
  net::Stream client_;
  net::Stream input_;
  net::Stream output_;
  Lines requests_;
  Lines responses_;
  std::map<std::string, Call> calls_;  // by id
  net::Timer timer_;
  bool killed_ = false;
};

}  // namespace squall::relay
