#include "net/http_client.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "protocols/http/compression.h"

namespace squall::net {
namespace {

std::string head_of(HttpRequest request, const Url& url) {
  request.add_unless_given("Host", url.authority());
  request.add_unless_given("User-Agent", "squall");
  if (!url.userinfo.empty())
    request.add_unless_given("Authorization",
                             "Basic " + to_base64(url.user() + ":" + url.password()));
  auto head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  for (const auto& [name, value] : request.fields)
    if (!equal_nocase(name, "content-length") && !equal_nocase(name, "transfer-encoding"))
      head += fmt::format("{}: {}\r\n", name, value);
  if (request.method != "GET" || !request.body.empty())
    head += fmt::format("Content-Length: {}\r\n", request.body.size());
  return head + "Connection: close\r\n\r\n";
}

}  // namespace

void HttpRequest::add_unless_given(const std::string& name, const std::string& value) {
  if (std::ranges::none_of(fields,
                           [&](const auto& field) { return equal_nocase(field.first, name); }))
    fields.emplace_back(name, value);
}

HttpClient::HttpClient(Loop& loop, const std::shared_ptr<const Destination>& destination,
                       const HttpRequest& request, std::size_t most,
                       std::function<void(HttpResponse)> done)
    : stream_(loop, *this, destination),
      most_(most),
      done_(std::move(done)),
      head_request_(request.method == "HEAD") {
  stream_.write(head_of(request, destination->url()), request.body);
}

void HttpClient::on_data(Stream& /*from*/, std::string_view bytes) {
  while (response_.status < 200) {
    protocols::Head head;
    const auto state = reader_.read_reply(bytes, head, head_request_);
    if (state == protocols::HeadReader::State::more) return;
    if (state != protocols::HeadReader::State::done)
      return finish("its reply is not valid HTTP/1.1");
    response_.status = head.status;
    response_.fields.clear();
    for (const auto& field : head.fields) response_.fields.emplace_back(field.name, field.value);
    encoding_ = head.field("content-encoding");
    body_.start(head);
  }
  body_.take(bytes, &response_.body);
  if (response_.body.size() > 2 * most_) response_.body.erase(0, response_.body.size() - most_);
  if (body_.malformed()) return finish("its chunks are malformed");
  if (body_.done()) finish("");
}

void HttpClient::on_end(Stream& from, Stream::End end) {
  const bool whole = end == Stream::End::closed && response_.status >= 200 && body_.ends_at_close();
  finish(whole ? "" : from.failure().text, end != Stream::End::unreachable);
}

void HttpClient::finish(std::string failure, bool reached) {
  stream_.close();
  if (!failure.empty()) response_ = {.failure = std::move(failure), .reached = reached};
  if (!encoding_.empty())
    response_.body = protocols::decompress(encoding_, response_.body).value_or("");
  done_(std::move(response_));
}

}  // namespace squall::net
