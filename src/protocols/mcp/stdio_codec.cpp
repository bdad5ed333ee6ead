#include <atomic>
#include <map>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/mcp/mcp.h"

namespace squall::protocols {
namespace {

// MCP over stdio: one JSON-RPC message a line. A response names its request by id, so those that
// come after a delayed one overtake it.
class StdioCodec final : public Codec {
 public:
  explicit StdioCodec(Sink& sink) : sink_(sink) {
    static std::atomic<std::uint64_t> last;
    session_ = std::to_string(++last);
  }

  void feed(Side from, std::string_view bytes) override {
    auto& line = from == Side::client ? request_ : response_;
    while (!bytes.empty()) {
      const auto newline = bytes.find('\n');
      const auto piece = bytes.substr(0, newline == npos ? npos : newline + 1);
      bytes.remove_prefix(piece.size());
      line.text += piece;
      if (line.overlong || line.text.size() > limits::held_reply_bytes) {
        line.overlong = newline == npos;
        sink_.overtake(other_than(from), std::exchange(line.text, {}));
      } else if (newline != npos && from == Side::client) {
        take_request(std::exchange(line.text, {}));
      } else if (newline != npos) {
        take_response(std::exchange(line.text, {}));
      }
    }
  }

  void closed(Side side) override {
    auto& line = side == Side::client ? request_ : response_;
    sink_.overtake(other_than(side), std::exchange(line, {}).text);
    if (side == Side::client) sink_.finish();
  }

  Status status() const override { return {.amid_reply = response_.overlong, .any_order = true}; }

  std::string damaged(std::string_view reply, Damage how) const override {
    // A version with no handshake has nothing that a server may send unasked.
    if (how == Damage::ping) return modern_ ? "" : rpc_ping() + "\n";
    if (how == Damage::garbage) return std::string(first_bytes(reply, reply.size() / 2)) + "\n";
    return rpc_refusal({}, {.id = response_id(reply).value_or("null")}) + "\n";
  }

 private:
  struct Line {
    std::string text;
    bool overlong = false;  // too long to hold, so it passes as it comes
  };
  struct Asked {
    Request request;
    Decision decision;
  };

  void take_request(const std::string& line) {
    if (trim(line).empty() || open_.size() >= limits::open_rpcs)
      return sink_.pass(Side::server, line);
    Request request{.verb = "send", .body = line, .rpc = {.session = session_}};
    request.opaque = !describe_rpc(request);
    modern_ = modern_ || request.rpc.modern;
    Asked asked{{.verb = request.verb,
                 .path = request.path,
                 .write = request.write,
                 .api = request.api,
                 .rpc = request.rpc,
                 .failure_members = request.failure_members}};
    const auto& rpc = asked.request.rpc;
    const auto& decision = asked.decision = sink_.begin(std::move(request));
    if (decision.forwards() || rpc.id.empty()) sink_.forward(decision.call, line);
    // A notification gets no response.
    if (decision.call == 0 || rpc.id.empty()) return sink_.end(decision.call, Sink::Ending::ok, "");
    if (const auto earlier = open_.extract(rpc.id))
      sink_.end(earlier.mapped().decision.call, Sink::Ending::abandoned, "");
    if (decision.fate == Decision::Fate::refuse)
      respond(asked, rpc_refusal(decision.refusal, rpc) + "\n");
    else
      open_.emplace(rpc.id, asked);
  }

  void take_response(std::string line) {
    const auto id = open_.empty() ? std::nullopt : response_id(line);
    const auto found = id ? open_.find(*id) : open_.end();
    if (found == open_.end() || !found->second.decision.forwards())
      return sink_.overtake(Side::client, line);
    respond(open_.extract(found).mapped(), std::move(line));
  }

  void respond(const Asked& asked, std::string line) {
    const auto call = asked.decision.call;
    auto reply = describe_response(asked.request, line);
    if (line.size() <= limits::remembered_reply_bytes) reply.whole = HttpReply{200, "", line};
    sink_.answered(call, reply);
    if (const auto text = sink_.corrupted_reply(call, reply.body))
      line = with_tool_text(line, *text) + "\n";
    sink_.reply({call}, std::move(line), 0us);
  }

  Sink& sink_;
  std::string session_;  // tells this server's calls from those of others of its kind
  bool modern_ = false;
  Line request_;
  Line response_;
  std::map<std::string, Asked> open_;  // by id
};

}  // namespace

std::unique_ptr<Codec> make_stdio_codec(Sink& sink) { return std::make_unique<StdioCodec>(sink); }

}  // namespace squall::protocols
