#include "relay/http2_stream.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "protocols/refusal.h"
#include "relay/http2_link.h"

namespace squall::relay {
namespace {

// What RFC 9113 adds to each field in the size of a header list.
constexpr std::size_t http2_field_overhead = 32;

// nghttp2 copies them, and changes none.
std::vector<nghttp2_nv> pairs_of(const protocols::Http2Fields& fields) {
  const auto bytes = [](const std::string& text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> pairs;
  pairs.reserve(fields.size());
  for (const auto& [name, value] : fields)
    pairs.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  return pairs;
}

ssize_t fill_data_frame(nghttp2_session* /*session*/, std::int32_t /*id*/, std::uint8_t* frame,
                        std::size_t size, std::uint32_t* flags, nghttp2_data_source* source,
                        void* /*link*/) {
  return static_cast<Http2Stream*>(source->ptr)->fill({frame, size}, *flags);
}

}  // namespace

Http2Stream::Http2Stream(Http2Link& link, std::int32_t id, std::shared_ptr<Http2Extras> extras)
    : pipe(link.port().loop, *this), extras(std::move(extras)), link_(link), id_(id) {
  if (!link.serves())
    reader_ = protocols::Http1Reader::of_request(link.port().route->destination->tls() ? "https"
                                                                                       : "http");
}

Http2Extras::Side& Http2Stream::own_side() const {
  return link_.serves() ? extras->client : extras->upstream;
}

Http2Extras::Side& Http2Stream::other_side() const {
  return link_.serves() ? extras->upstream : extras->client;
}

void Http2Stream::on_field(std::string_view name, std::string_view value) {
  field_bytes_ += name.size() + value.size() + http2_field_overhead;
  if (field_bytes_ <= limits::http_head_bytes)
    fields_.push_back({std::string(name), std::string(value)});
}

void Http2Stream::on_fields(bool ended) {
  auto fields = std::exchange(fields_, protocols::Http2Fields());
  const bool too_large = std::exchange(field_bytes_, 0) > limits::http_head_bytes;
  if (writer_.has_head()) {
    if (too_large) return reset(NGHTTP2_ENHANCE_YOUR_CALM);
    own_side().trailers = std::move(fields);
  } else if (link_.serves()) {
    on_request_head(fields, ended, too_large);
  } else {
    on_reply_head(fields, too_large);
  }
}

void Http2Stream::on_request_head(const protocols::Http2Fields& fields, bool ended,
                                  bool too_large) {
  head_request_ = protocols::value_of(fields, ":method") == "HEAD";
  reader_ = protocols::Http1Reader::of_reply(head_request_);
  const auto head = writer_.request(fields, ended);
  if (too_large) {
    ++link_.port().route->counters->malformed;
    pipe_ended_ = true;
    reader_.read(protocols::proxy_error(431, "the request's header is too large").bytes(true));
    return send_read();
  }
  link_.on_request(*this);
  pipe.write(head);
}

void Http2Stream::on_reply_head(const protocols::Http2Fields& fields, bool too_large) {
  ++heads_received_;
  if (!too_large && heads_received_ <= protocols::interim_replies + 1)
    return pipe.write(writer_.reply(fields, head_request_));
  pipe.refuse({"its reply's header is too large"});
  reset(NGHTTP2_CANCEL);
}

void Http2Stream::pass(const std::optional<std::string>& bytes) {
  if (!bytes) return reset(NGHTTP2_PROTOCOL_ERROR);
  if (!was_reset_) pipe.write(*bytes);
}

void Http2Stream::on_content(std::string_view bytes) {
  if (pipe.is_open()) pass(writer_.content(bytes));
  unacknowledged_ += bytes.size();
  if (!pipe.congested()) on_drained(pipe);
}

// The window opens only as the pipe is read, so a slow reader slows this stream's sender alone.
void Http2Stream::on_drained(net::Stream& /*from*/) {
  if (unacknowledged_ == 0) return;
  nghttp2_session_consume_stream(link_.session(), id_, std::exchange(unacknowledged_, 0));
  link_.send_soon();
}

void Http2Stream::on_ended() {
  if (pipe.is_open()) pass(writer_.end(own_side().trailers));
  // They are in the pipe now, where a fault may drop them.
  if (writer_.is_chunked()) own_side().trailers.clear();
  received_all_ = !was_reset_;
}

void Http2Stream::on_data(net::Stream& /*from*/, std::string_view bytes) {
  if (pipe_ended_ || was_reset_) return;
  reader_.read(bytes);
  pipe_ended_ = reader_.malformed();
  send_read();
}

void Http2Stream::on_end(net::Stream& /*from*/, net::Stream::End end) {
  if (end == net::Stream::End::closed) reader_.closed();
  pipe_ended_ = true;
  send_read();
}

void Http2Stream::send_read() {
  for (const auto& head : reader_.heads)
    send_head(head, reader_.has_head() && &head == &reader_.heads.back());
  reader_.heads.clear();
  if (id_ > 0) nghttp2_session_resume_data(link_.session(), id_);
  pipe.pause(!reader_.content.empty());
  link_.send_soon();
  reset_if_due();
}

const protocols::Http2Fields& Http2Stream::trailers_to_send() const {
  return reader_.trailers.empty() ? other_side().trailers : reader_.trailers;
}

void Http2Stream::send_head(const protocols::Http2Fields& fields, bool last) {
  const auto pairs = pairs_of(fields);
  const nghttp2_data_provider source{.source = {.ptr = this}, .read_callback = fill_data_frame};
  // gRPC tells a reply that is only a head by the END_STREAM on that very frame.
  const bool alone = reader_.done() && reader_.content.empty() && trailers_to_send().empty();
  const auto* body = alone ? nullptr : &source;
  auto* session = link_.session();
  int result = 0;
  if (!link_.serves()) {
    head_request_ = protocols::value_of(fields, ":method") == "HEAD";
    result = nghttp2_submit_request(session, nullptr, pairs.data(), pairs.size(), body, this);
    id_ = std::max(result, 0);
  } else if (last) {
    result = nghttp2_submit_response(session, id_, pairs.data(), pairs.size(), body);
  } else {
    result = nghttp2_submit_headers(session, 0, id_, nullptr, pairs.data(), pairs.size(), nullptr);
  }
  if (result < 0) return reset(NGHTTP2_INTERNAL_ERROR);
  ++heads_waiting_;
}

std::ptrdiff_t Http2Stream::fill(std::span<std::uint8_t> frame, std::uint32_t& flags) {
  auto& content = reader_.content;
  const auto size = content.copy(reinterpret_cast<char*>(frame.data()), frame.size(), filled_);
  filled_ += size;
  if (filled_ < content.size()) return static_cast<std::ptrdiff_t>(size);
  std::string().swap(content);
  filled_ = 0;
  pipe.pause(false);
  if (reader_.done()) {
    flags |= NGHTTP2_DATA_FLAG_EOF;
    const auto pairs = pairs_of(trailers_to_send());
    if (!pairs.empty()) {
      if (nghttp2_submit_trailer(link_.session(), id_, pairs.data(), pairs.size()) != 0)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
      flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      ++heads_waiting_;
    }
  } else if (size == 0) {
    return NGHTTP2_ERR_DEFERRED;
  }
  return static_cast<std::ptrdiff_t>(size);
}

void Http2Stream::on_sent(bool head, bool ended) {
  if (head) --heads_waiting_;
  sent_any_ = true;
  sent_all_ = ended;
  reset_if_due();
}

// RST_STREAM overtakes what is queued, so a client gets it only after all that came before it.
void Http2Stream::reset_if_due() {
  if (!pipe_ended_) return;
  if (!link_.serves()) {
    if (!received_all_ || !reader_.done()) reset(other_side().reset_code.value_or(NGHTTP2_CANCEL));
  } else if (reader_.done()) {
    // This is how a server says that it needs no more of a request that it has answered.
    if (sent_all_ && !received_all_) reset(NGHTTP2_NO_ERROR);
  } else if (reader_.content.empty() && heads_waiting_ == 0) {
    reset(other_side().reset_code.value_or(NGHTTP2_INTERNAL_ERROR));
  }
}

void Http2Stream::reset(std::uint32_t code) {
  if (std::exchange(was_reset_, true)) return;
  if (id_ == 0) return link_.remove(*this, std::nullopt);
  nghttp2_submit_rst_stream(link_.session(), NGHTTP2_FLAG_NONE, id_, code);
  link_.send_soon();
}

void Http2Stream::on_closed(std::optional<std::uint32_t> code) {
  // squall cancels the upstream's stream when a fault breaks the reply. The client is not given
  // that code, which Node takes for a clean end.
  if (std::exchange(was_reset_, true) && !link_.serves() && code == NGHTTP2_CANCEL)
    code = NGHTTP2_INTERNAL_ERROR;
  const bool replied = link_.serves() ? sent_all_ : received_all_;
  if (replied && received_all_) return pipe.close();
  if (!link_.serves() && pipe.is_open()) {
    // So nghttp2 closes the streams that a GOAWAY leaves out.
    const bool left_out = code == NGHTTP2_REFUSED_STREAM &&
                          nghttp2_session_check_request_allowed(link_.session()) == 0;
    if (!sent_any_ || left_out)
      extras->loss = Http2Extras::Loss::unread;
    else if (!code && on_reused_connection)
      extras->loss = Http2Extras::Loss::reused_connection;
  }
  // A request that never left may safely be sent again, and this code tells the client so.
  own_side().reset_code = link_.serves() || sent_any_ ? code : NGHTTP2_REFUSED_STREAM;
  pipe.reset();
}

}  // namespace squall::relay
