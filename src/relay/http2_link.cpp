#include "relay/http2_link.h"

#include <nghttp2/nghttp2.h>

#include <array>
#include <new>

#include "base/limits.h"

namespace squall::relay {
namespace {

// The connection's window is given back at once, so that no stream can use it up for the others.
// It is the streams' windows that bound memory.
constexpr std::int32_t http2_connection_window = 16 * limits::mib;
// Frames that wait for a peer which asks and does not read.
constexpr std::size_t http2_queued_frames = 10 * limits::http2_streams;
constexpr std::size_t http2_write_bytes = 64 * limits::kib;
// Time for the peer to read the last frames, which closing on unread input could destroy.
constexpr Duration http2_lingering = 2s;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

struct Http2Link::Callbacks {
  static Http2Link& link(void* self) { return *static_cast<Http2Link*>(self); }
  static Http2Stream* stream(nghttp2_session* session, std::int32_t id) {
    return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(session, id));
  }
  static bool is_message(const nghttp2_frame* frame) {
    return frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
  }
  static bool ends(const nghttp2_frame* frame) {
    return (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  }

  static int begin_fields(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    link(self).fields_began_ = link(self).port_.loop.now();
    auto& added = link(self).add(frame->hd.stream_id, std::make_shared<Http2Extras>());
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, &added);
  }

  static int field(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
                   std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                   std::uint8_t /*flags*/, void* /*self*/) {
    if (auto* to = stream(session, frame->hd.stream_id))
      to->on_field(text_of(name, name_size), text_of(value, value_size));
    return 0;
  }

  static int content(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* /*self*/) {
    nghttp2_session_consume_connection(session, size);
    if (auto* to = stream(session, id)) to->on_content(text_of(bytes, size));
    return 0;
  }

  static int received(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    link(self).fields_began_.reset();
    if (frame->hd.type == NGHTTP2_SETTINGS) link(self).on_settings();
    auto* to = is_message(frame) ? stream(session, frame->hd.stream_id) : nullptr;
    if (to == nullptr) return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) to->on_fields(ends(frame));
    if (ends(frame)) to->on_ended();
    return 0;
  }

  static int invalid(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, int error,
                     void* self) {
    link(self).fields_began_.reset();
    if (error != NGHTTP2_ERR_STREAM_CLOSED) link(self).on_violation();
    return 0;
  }

  static int sent(nghttp2_session* session, const nghttp2_frame* frame, void* /*self*/) {
    if (auto* from = is_message(frame) ? stream(session, frame->hd.stream_id) : nullptr)
      from->on_sent(frame->hd.type == NGHTTP2_HEADERS, ends(frame));
    return 0;
  }

  // nghttp2 closes a stream whose request it could not send, but would leave any other waiting.
  static int not_sent(nghttp2_session* session, const nghttp2_frame* frame, int /*error*/,
                      void* /*self*/) {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat == NGHTTP2_HCAT_REQUEST) return 0;
    if (auto* from = stream(session, frame->hd.stream_id)) from->reset(NGHTTP2_INTERNAL_ERROR);
    return 0;
  }

  static int closed(nghttp2_session* session, std::int32_t id, std::uint32_t code, void* self) {
    if (auto* one = stream(session, id)) link(self).remove(*one, code);
    return 0;
  }

  static nghttp2_session* new_session(Http2Link& self) {
    nghttp2_session_callbacks* calls = nullptr;
    nghttp2_option* options = nullptr;
    nghttp2_session* session = nullptr;
    if (nghttp2_session_callbacks_new(&calls) == 0 && nghttp2_option_new(&options) == 0) {
      nghttp2_session_callbacks_set_on_begin_headers_callback(calls, begin_fields);
      nghttp2_session_callbacks_set_on_header_callback(calls, field);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(calls, content);
      nghttp2_session_callbacks_set_on_frame_recv_callback(calls, received);
      nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(calls, invalid);
      nghttp2_session_callbacks_set_on_frame_send_callback(calls, sent);
      nghttp2_session_callbacks_set_on_frame_not_send_callback(calls, not_sent);
      nghttp2_session_callbacks_set_on_stream_close_callback(calls, closed);
      nghttp2_option_set_no_auto_window_update(options, 1);
      nghttp2_option_set_no_closed_streams(options, 1);
      // By default 33 a second are a flood, which a busy client with timeouts can reach.
      nghttp2_option_set_stream_reset_rate_limit(options, 2 * limits::http2_streams,
                                                 limits::http2_streams);
      // Most servers take a value with spaces around it, and HTTP/1.1 trims them.
      nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
      // This is held against an estimate that is well above a head's size.
      nghttp2_option_set_max_send_header_block_length(options, 4 * limits::http_head_bytes);
      const auto make = self.serves_ ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
      if (make(&session, calls, &self, options) != 0) session = nullptr;
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(calls);
    if (session == nullptr) throw std::bad_alloc();
    return session;
  }
};

Http2Link::Http2Link(Port& port, bool serves)
    : Session(port, serves), used_(port.loop.now()), serves_(serves) {
  session_ = Callbacks::new_session(*this);
  const std::array<nghttp2_settings_entry, 3> settings{
      {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, limits::http2_window_bytes},
       {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, limits::http_head_bytes},
       serves
           ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limits::http2_streams}
           : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, http2_connection_window);
}

Http2Link::~Http2Link() {
  if (woken_) port_.loop.remove(-1, *this);
  nghttp2_session_del(session_);
}

Http2Stream& Http2Link::add(std::int32_t id, std::shared_ptr<Http2Extras> extras) {
  auto& stream =
      *streams_.emplace_back(std::make_unique<Http2Stream>(*this, id, std::move(extras)));
  stream.place = std::prev(streams_.end());
  return stream;
}

void Http2Link::remove(Http2Stream& stream, std::optional<std::uint32_t> code) {
  stream.on_closed(code);
  port_.loop.dispose(std::move(*stream.place));
  streams_.erase(stream.place);
  used_ = port_.loop.now();
  send_soon();
}

void Http2Link::on_data(net::Stream& /*from*/, std::string_view bytes) {
  if (closing_) return;
  heard_ = port_.loop.now();
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  if (nghttp2_session_mem_recv(session_, start, bytes.size()) >= 0 &&
      nghttp2_session_get_outbound_queue_size(session_) <= http2_queued_frames)
    return send_soon();
  on_violation();
  close();
}

void Http2Link::on_end(net::Stream& /*from*/, net::Stream::End /*end*/) { close(); }

void Http2Link::on_drained(net::Stream& /*from*/) {
  heard_ = port_.loop.now();
  send_soon();
}

void Http2Link::send_soon() {
  if (!closing_ && !std::exchange(woken_, true)) port_.loop.again(*this);
}

void Http2Link::on_events(std::uint32_t /*events*/) {
  woken_ = false;
  if (closing_ || !prepare()) return;
  std::string frames;
  while (!client_.congested()) {
    const std::uint8_t* bytes = nullptr;
    const auto size = nghttp2_session_mem_send(session_, &bytes);
    if (size < 0) return close();
    frames += text_of(bytes, static_cast<std::size_t>(size));
    if (size > 0 && frames.size() < http2_write_bytes) continue;
    client_.write(frames);
    frames.clear();
    if (size == 0) break;
  }
  if (nghttp2_session_want_read(session_) != 0 || nghttp2_session_want_write(session_) != 0) return;
  stop();
  client_.finish();
}

void Http2Link::go_away(std::uint32_t code) {
  if (closing_ || std::exchange(going_away_, true)) return;
  const auto last = nghttp2_session_get_last_proc_stream_id(session_);
  nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, last, code, nullptr, 0);
  send_soon();
}

// nghttp2 is not called after this, since it still points to the streams.
void Http2Link::stop() {
  if (std::exchange(closing_, true)) return;
  if (std::exchange(woken_, false)) port_.loop.remove(-1, *this);
  heard_ = port_.loop.now();
  on_closing();
  while (!streams_.empty()) remove(*streams_.front(), std::nullopt);
}

void Http2Link::close() {
  stop();
  leave();
}

void Http2Link::sweep() {
  const bool stuck = client_.congested() && silence() > limits::idle_client;
  const bool lingered = closing_ && !client_.congested() && silence() > http2_lingering;
  // No other frame may come before a header block ends.
  const bool trickles = fields_began_ && port_.loop.now() - *fields_began_ > limits::request_head;
  if (stuck || lingered || trickles) close();
}

}  // namespace squall::relay
