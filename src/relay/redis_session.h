#pragma once

#include <list>
#include <optional>
#include <vector>

#include "protocols/redis/empty_queue.h"
#include "protocols/redis/resp.h"
#include "relay/session.h"

namespace squall::relay {

// Relays Redis on a connection of the client's own, pairing each reply with its command. While no
// experiment watches, commands are only counted.
class RedisSession final : public Session {
 public:
  RedisSession(Port& port, Fd socket);
  ~RedisSession() override;

  void sweep() override;
  void review() override;
  void drain(bool now) override;

 private:
  using Outcome = tasks::CallEnd::Outcome;
  struct Command {
    protocols::Request request;
    std::optional<tasks::CallHandle> handle;
    std::string own_reply;                          // squall's, in place of the upstream's
    Duration due{};                                 // of that, or of a reset
    std::optional<protocols::EmptyReply> if_empty;  // of a receive
    Outcome outcome = Outcome::ok;
    std::string detail;
    bool awaits_reply = false;
    bool forwarded = false;
    bool in_transaction = false;
    bool resets = false;

    bool receives() const;
    bool needs_its_reply() const;
  };
  using Commands = std::list<Command>;
  // Replies that are owed, in order: so many unwatched ones, and then a command's.
  struct Owed {
    std::uint64_t unwatched = 0;
    Commands command;
  };
  struct Piece {
    Duration due;
    std::string bytes;
    Commands ends;
    bool resets = false;
  };

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& from) override;

  void read_commands(std::string_view bytes);
  void pass_unwatched(std::string_view bytes);
  void follow_connection(const std::vector<std::string>& arguments);
  void decide(const std::string& bytes);
  static std::optional<std::string> corrupted_push(Command& command,
                                                   const std::vector<std::string>& arguments);
  void apply_break(Command& command, std::string& bytes);
  void keep_from_queue(Command& command, const std::vector<std::string>& arguments,
                       std::string& bytes);

  void read_replies(std::string_view bytes);
  void take_reply(std::string bytes);
  bool hands_over(const Command& command, const protocols::Reply& reply);
  void answer(Command& command, protocols::Resp& reply, Piece& piece);
  void send_own_replies();
  void send(std::string_view bytes);
  void flush();

  bool idle() const;
  void regulate();
  void end_calls(Outcome outcome, const std::string& detail = "");
  void close(Outcome outcome, const std::string& detail = "");

  net::Stream upstream_;
  protocols::RespFramer commands_{true};
  protocols::RespFramer replies_{false};
  std::string command_;
  std::string reply_;
  std::list<Owed> owed_;
  Commands queued_;   // in a transaction, until EXEC is answered
  Commands stalled_;  // behind a hang
  std::list<Piece> pieces_;
  std::size_t queued_bytes_ = 0;
  net::Timer timer_;
  std::string credential_;
  int database_ = 0;
  bool watched_ = false;           // the command being read
  bool drops_command_ = false;     // the rest of it
  bool reply_is_watched_ = false;  // the reply being read
  bool reply_is_taken_ = false;    // and already dealt with, being too long to hold
  bool in_transaction_ = false;
  bool transaction_failed_ = false;
  bool loses_exec_ = false;
  bool ending_ = false;  // a reset is on its way, and no further command is read
  bool unpaired_ = false;
  bool resp3_ = false;
  bool draining_ = false;
};

}  // namespace squall::relay
