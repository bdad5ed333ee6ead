#include "net/http_server.h"

#include "base/limits.h"
#include "base/text.h"
#include "net/stream.h"
#include "protocols/http/body.h"

namespace squall::net {

class HttpServer::Connection final : Stream::Owner,
                                     public std::enable_shared_from_this<Connection> {
 public:
  Connection(HttpServer& server, Fd socket)
      : server_(server),
        stream_(server.loop_, *this, std::move(socket), nullptr),
        timer_(server.loop_, [this] { disconnect(); }) {
    timer_.after(server.handlers_.max_wait);
  }

  void disconnect() {
    stream_.close();
    timer_.cancel();
    server_.loop_.dispose(shared_from_this());
    server_.connections_.remove(shared_from_this());
  }

 private:
  void on_data(Stream& /*from*/, std::string_view bytes) override {
    if (complete_) return;
    if (deciding_) return void(early_ += bytes);
    if (!raw_head_.empty()) return read_body(bytes);
    if (!read_head(bytes)) return;
    if (!server_.handlers_.admit) return begin_body(bytes);
    deciding_ = true;
    early_ = bytes;
    stream_.pause(true);
    server_.handlers_.admit(protocols::parse_request(raw_head_),
                            [weak = weak_from_this()](const auto& refusal) {
                              if (const auto connection = weak.lock()) connection->decided(refusal);
                            });
  }

  void decided(const std::optional<protocols::HttpReply>& refusal) {
    if (!stream_.is_open()) return;
    deciding_ = false;
    stream_.pause(false);
    if (refusal) return respond(*refusal);
    begin_body(std::exchange(early_, {}));
  }

  void begin_body(std::string_view bytes) {
    if (expects_continue_) stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
    read_body(bytes);
  }

  void read_body(std::string_view bytes) {
    body_.take(bytes, &content_);
    if (body_.malformed())
      return respond(protocols::proxy_error(400, "the request's chunks are malformed"));
    if (content_.size() > limits::admin_body_bytes) return respond(too_large());
    // A small request, such as a halt, is never turned away for what others are sending.
    if (content_.size() > limits::form_bytes && held_by_all() > limits::admin_bodies_bytes)
      return respond(protocols::proxy_error(503, "too many large requests are arriving at once"));
    if (!body_.done()) return;
    complete_ = true;
    server_.handlers_.handle(protocols::parse_request(raw_head_), std::exchange(content_, {}),
                             [weak = weak_from_this()](const protocols::HttpReply& reply) {
                               if (const auto connection = weak.lock()) connection->respond(reply);
                             });
  }

  bool read_head(std::string_view& bytes) {
    using State = protocols::HeadReader::State;
    protocols::Head head;
    const auto state = reader_.read_request(bytes, head);
    if (state == State::more) return false;
    head_request_ = head.method == "HEAD";
    std::optional<protocols::HttpReply> refusal;
    if (state == State::too_large)
      refusal = protocols::proxy_error(431, "the request's header is too large");
    else if (state != State::done)
      refusal = protocols::proxy_error(400, "the request is malformed or ambiguous");
    else if (server_.handlers_.screen)
      refusal = server_.handlers_.screen(head);
    if (!refusal && head.length > limits::admin_body_bytes) refusal = too_large();
    if (refusal) {
      respond(*refusal);
      return false;
    }
    expects_continue_ = equal_nocase(head.field("expect"), "100-continue");
    raw_head_ = head.raw;
    body_.start(head.framing, head.length);
    return true;
  }

  std::size_t held_by_all() const {
    std::size_t total = 0;
    for (const auto& connection : server_.connections_) total += connection->content_.size();
    return total;
  }

  static protocols::HttpReply too_large() {
    return protocols::proxy_error(413, "the request's body is too large");
  }

  void respond(const protocols::HttpReply& reply) {
    complete_ = responded_ = true;
    std::string().swap(content_);
    stream_.write(reply.bytes(true, head_request_));
    stream_.finish();
    on_drained(stream_);
  }

  void on_end(Stream& /*from*/, Stream::End end) override {
    if (end != Stream::End::closed || !complete_) return disconnect();
    on_drained(stream_);
  }

  void on_drained(Stream& /*from*/) override {
    if (responded_ && stream_.peer_finished() && !stream_.congested()) disconnect();
  }

  HttpServer& server_;
  Stream stream_;
  Timer timer_;
  protocols::HeadReader reader_;
  protocols::BodyFramer body_;
  std::string raw_head_;
  std::string content_;
  std::string early_;  // body bytes that arrived before `admit` had decided
  bool deciding_ = false;
  bool expects_continue_ = false;
  bool head_request_ = false;
  bool complete_ = false;
  bool responded_ = false;
};

HttpServer::HttpServer(Loop& loop, Fd socket, Handlers handlers, std::size_t most_connections)
    : loop_(loop), handlers_(std::move(handlers)) {
  listener_.emplace(loop, std::move(socket), [this, most_connections](Fd client) {
    // The oldest connection is dropped, so that idle ones can never block a `halt`.
    if (connections_.size() >= most_connections) connections_.front()->disconnect();
    connections_.push_back(std::make_shared<Connection>(*this, std::move(client)));
  });
}

HttpServer::~HttpServer() = default;

}  // namespace squall::net
