#include "protocols/kafka/brokers.h"

#include <algorithm>

#include "base/limits.h"

namespace squall::protocols::kafka {

void Brokers::ask(const Address& broker, Header header, const Writer& body, Answered answered,
                  Failed failed) {
  const auto [connection, is_new] = connections_.try_emplace(broker.text());
  connection->second.questions.push_back(
      {header.request(body.out), std::move(answered), std::move(failed)});
  if (is_new && !url_.userinfo.empty()) sign_in(broker);
  send_next(broker);
}

void Brokers::ask_first(const Address& broker, Key key, const Writer& body, Answered answered) {
  const Header header{key, key == Key::sasl_handshake ? 1 : 0};
  connections_.at(broker.text())
      .questions.push_front({header.request(body.out), std::move(answered)});
}

void Brokers::sign_in(const Address& broker) {
  const auto login = std::make_shared<Login>(url_);
  ask_first(broker, Key::sasl_handshake, Writer().text(login->mechanism()),
            [this, broker, login](Reader& in) {
              if (in.int16() != 0)
                return fail("the broker does not offer the SASL mechanism " + login->mechanism());
              send_token(broker, login, login->first_token());
            });
}

void Brokers::send_token(const Address& broker, const std::shared_ptr<Login>& login,
                         const std::string& token) {
  ask_first(broker, Key::sasl_authenticate, Writer().bytes(token),
            [this, broker, login](Reader& in) {
              if (in.int16() != 0) return fail("the broker refused the user or the password");
              in.text();
              const auto next = login->answer(in.bytes());
              if (!next) return fail("the broker did not prove that it knows the password");
              if (!next->empty()) send_token(broker, login, *next);
            });
}

void Brokers::send_next(const Address& broker) {
  auto& connection = connections_.at(broker.text());
  if (connection.questions.empty() || std::exchange(connection.awaits, true)) return;
  const auto& request = connection.questions.front().request;
  broker == url_.address ? link_.send(request) : link_.send_to_peer(broker, request);
  link_.wake_at(link_.now() + limits::connect);
}

bool Brokers::idle() const {
  return std::ranges::all_of(connections_,
                             [](const auto& entry) { return entry.second.questions.empty(); });
}

void Brokers::feed(const Address& broker, std::string_view bytes) {
  auto& connection = connections_[broker.text()];
  connection.received += bytes;
  Reader frame{connection.received};
  const auto size = frame.int32();
  if (!connection.awaits || size < 0 || size > static_cast<int>(limits::broker_frame_bytes))
    return fail("the server does not speak Kafka's protocol, or wants TLS");
  if (!frame.ok || std::ssize(frame.rest) < size) return;
  const auto reply = std::exchange(connection.received, {});
  const auto question = std::move(connection.questions.front());
  connection.questions.pop_front();
  auto in = Header{}.reply_body(reply);
  question.answered(in);
  connection.awaits = false;
  send_next(broker);
}

void Brokers::fail(const std::string& why) {
  link_.close();
  const auto cause =
      !why.empty() ? why : "the broker closed the connection, as it does if it wants SASL or TLS";
  for (auto& [name, connection] : connections_)
    for (const auto& question : std::exchange(connection.questions, {}))
      if (question.failed) question.failed(cause);
}

}  // namespace squall::protocols::kafka
