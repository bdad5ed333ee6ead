#pragma once

#include <functional>
#include <map>
#include <string>

#include "proxy/stream.h"
#include "tasks/desk.h"

namespace squall::proxy {

// Relays MCP's lines between a client and a stdio server. A response that a fault holds is
// overtaken by later ones, as JSON-RPC allows.
class StdioRelay final : Stream::Owner {
 public:
  struct Ends {
    Fd client;
    Fd server_input;
    Fd server_output;
  };
  // `session` tells this server's calls from those of others of its kind. After `kill`, the
  // server's output ends.
  StdioRelay(Loop& loop, tasks::Desk& desk, const plan::Dependency& dependency, std::string session,
             Ends ends, std::function<void()> kill);
  bool over() const { return !client_.is_open(); }

 private:
  using Outcome = tasks::CallEnd::Outcome;
  struct Call {
    tasks::Ticket ticket;
    wire::Request request;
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

  void on_data(Stream& from, std::string_view bytes) override;
  void on_end(Stream& from, Stream::End end) override;
  void on_drained(Stream& from) override;

  void from_client(const std::string& line);
  void from_server(const std::string& line);
  void break_reply(Call& call);
  void act();
  void end_calls(Outcome outcome);
  void regulate();

  tasks::Desk& desk_;
  const plan::Dependency& dependency_;
  std::string session_;
  std::function<void()> kill_;
  Stream client_;
  Stream input_;
  Stream output_;
  Lines requests_;
  Lines responses_;
  std::map<std::string, Call> calls_;  // by id
  Timer timer_;
  bool killed_ = false;
};

}  // namespace squall::proxy
