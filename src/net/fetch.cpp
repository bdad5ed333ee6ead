#include "net/fetch.h"

#include <curl/curl.h>
#include <openssl/ssl.h>

#include <memory>

#include "base/error.h"
#include "base/limits.h"
#include "net/system_roots.h"

namespace squall::net {
namespace {

// The same roots as for upstreams. libcurl's own default ignores SSL_CERT_FILE and SSL_CERT_DIR.
CURLcode trust_default_roots(CURL* /*transfer*/, void* context, void* /*unused*/) {
  trust_system_roots(static_cast<SSL_CTX*>(context));
  return CURLE_OK;
}

struct ReplyBody {
  std::string text;
  std::size_t max_bytes;
};

std::size_t append_to_body(char* bytes, std::size_t /*one*/, std::size_t size, void* destination) {
  auto& body = *static_cast<ReplyBody*>(destination);
  body.text.append(bytes, std::min(size, body.max_bytes - body.text.size()));
  return size;
}

// libcurl's detailed messages name the host, so only its general ones are used.
std::string transfer_failure(CURL* transfer, CURLcode result) {
  long detail = 0;
  if (result == CURLE_OPERATION_TIMEDOUT) return "it did not answer in time";
  if (result == CURLE_PEER_FAILED_VERIFICATION)
    return "its TLS certificate is not trusted, has expired or is for another host";
  curl_easy_getinfo(transfer, CURLINFO_OS_ERRNO, &detail);
  return result == CURLE_COULDNT_CONNECT && detail != 0 ? system_reason(static_cast<int>(detail))
                                                        : curl_easy_strerror(result);
}

}  // namespace

HttpResponse fetch(const ApiRequest& request, const std::function<void()>& while_waiting) {
  ReplyBody body{.max_bytes = request.max_reply_bytes};
  const std::shared_ptr<curl_slist> fields(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  const std::shared_ptr<CURLM> driver(curl_multi_init(), curl_multi_cleanup);
  const std::shared_ptr<CURL> transfer(curl_easy_init(), curl_easy_cleanup);
  bool configured = true;
  const auto set = [&](CURLoption option, auto value) {
    configured = curl_easy_setopt(transfer.get(), option, value) == CURLE_OK && configured;
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PROXY, "");
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_CAINFO, nullptr);
  set(CURLOPT_CAPATH, nullptr);
  set(CURLOPT_SSL_CTX_FUNCTION, trust_default_roots);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, long{limits::connect / 1ms});
  set(CURLOPT_TIMEOUT_MS, long{request.timeout / 1ms});
  set(CURLOPT_USERAGENT, "squall");
  set(CURLOPT_HTTPHEADER, fields.get());
  set(CURLOPT_WRITEFUNCTION, append_to_body);
  set(CURLOPT_WRITEDATA, &body);
  if (request.method == "POST") set(CURLOPT_POSTFIELDS, request.body.c_str());
  if (!request.bearer_token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
  }

  if (!configured) return {.failure = "libcurl refused an option; it must be built with OpenSSL"};

  curl_multi_add_handle(driver.get(), transfer.get());
  int count = 0;
  while (curl_multi_perform(driver.get(), &count) == CURLM_OK && count > 0) {
    curl_multi_poll(driver.get(), nullptr, 0, 10, nullptr);
    if (while_waiting) while_waiting();
  }
  const auto* done = curl_multi_info_read(driver.get(), &count);
  const auto result = done == nullptr ? CURLE_FAILED_INIT : done->data.result;
  if (result != CURLE_OK) return {.failure = transfer_failure(transfer.get(), result)};
  long status = 0;
  curl_easy_getinfo(transfer.get(), CURLINFO_RESPONSE_CODE, &status);
  return {static_cast<int>(status), std::move(body.text)};
}

}  // namespace squall::net
