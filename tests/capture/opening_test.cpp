#include "capture/opening.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "base/random.h"

namespace squall::capture {
namespace {

std::string told_by(std::string_view bytes, std::uint16_t port = 8000) {
  const auto opening = opening_of(bytes, port);
  return opening ? opening->scheme + " " + opening->host : "more";
}

// What OpenSSL really sends.
std::string client_hello(const std::string& name, const std::string& protocols) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  const std::unique_ptr<SSL, decltype(&SSL_free)> client(SSL_new(context.get()), SSL_free);
  auto* sent = BIO_new(BIO_s_mem());
  SSL_set_bio(client.get(), BIO_new(BIO_s_mem()), sent);
  if (!name.empty()) SSL_set_tlsext_host_name(client.get(), name.c_str());
  SSL_set_alpn_protos(client.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                      static_cast<unsigned>(protocols.size()));
  SSL_connect(client.get());
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(sent, &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

TEST(Opening, NamesTheProtocolAndTheHost) {
  EXPECT_EQ(told_by("GET /a HTTP/1.1\r\nhOsT: Bank.test:80\r\n\r\nhost: other"), "http bank.test");
  EXPECT_EQ(told_by("GET / HTTP/1.0\r\n\r\n"), "http ");
  EXPECT_EQ(told_by("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), "http ");
  EXPECT_EQ(told_by("*1\r\n$4\r\nPING\r\n"), "redis ");
  EXPECT_EQ(told_by({"AMQP\0\0\11\1", 8}), "amqp ");
  EXPECT_EQ(told_by(client_hello("Bank.test", "\x02h2\x08http/1.1")), "https bank.test");
  EXPECT_EQ(told_by(client_hello("", ""), 443), "https ");
}

TEST(Opening, LeavesOtherProtocolsAlone) {
  for (const auto* bytes :
       {"SSH-2.0-OpenSSH\r\n", "EHLO bank.test\r\n", "PING\r\n",
        "CONNECT bank.test:443 HTTP/1.1\r\n\r\n", "GET http://bank.test/ HTTP/1.1\r\n\r\n"})
    EXPECT_EQ(told_by(bytes), " ") << bytes;
  EXPECT_EQ(told_by(client_hello("db.test", "")), " db.test");
  EXPECT_EQ(told_by(client_hello("db.test", "\npostgresql"), 443), " db.test");
  EXPECT_EQ(told_by(client_hello("a/b c", "\x02h2")), "https ");
}

TEST(Opening, WaitsForTheRestWhereverItIsCut) {
  for (const auto& whole :
       {std::string("POST /pay HTTP/1.1\r\nHost: bank\r\n\r\n"), client_hello("bank", "\x02h2")})
    for (std::size_t size = 1; size < whole.size(); ++size)
      EXPECT_EQ(told_by(whole.substr(0, size)), "more") << size;
}

TEST(Opening, OfADamagedHelloIsStillOneOfTls) {
  const auto hello = client_hello("bank.test", "\x02h2");
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    auto damaged = hello;
    damaged[5 + random.next() % (hello.size() - 5)] = static_cast<char>(random.next());
    EXPECT_TRUE(opening_of(damaged, 443).value_or(Opening{}).tls);
  }
}

}  // namespace
}  // namespace squall::capture
