#include "lab/trust.h"

#include <fmt/core.h>
#include <openssl/x509.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace squall::lab {
namespace {

constexpr std::size_t roots_file_bytes = 16 * limits::mib;

// Each of these replaces its client's roots. Node's adds to them.
constexpr std::array bundle_variables{
    "SSL_CERT_FILE",  "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO", "HTTPLIB2_CA_CERTS",  "NIX_SSL_CERT_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "DENO_CERT"};
constexpr const char* node_variable = "NODE_EXTRA_CA_CERTS";

// Certificates alone, each once: a private key that shares a file with one is not copied.
class Roots {
 public:
  void add_path(const std::filesystem::path& path) {
    std::error_code error;
    if (!std::filesystem::is_directory(path, error)) return add_file(path);
    for (const auto& entry : std::filesystem::directory_iterator(path, error))
      add_file(entry.path());
  }

  std::string text() const { return join({blocks_.begin(), blocks_.end()}, ""); }

 private:
  void add_file(const std::filesystem::path& path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error) || access(path.c_str(), R_OK) != 0 ||
        std::filesystem::file_size(path, error) > roots_file_bytes)
      return;
    const auto text = read_file(path, roots_file_bytes);
    for (const std::string kind : {"CERTIFICATE", "TRUSTED CERTIFICATE"}) {
      const auto first = "-----BEGIN " + kind + "-----";
      const auto last = "-----END " + kind + "-----";
      for (auto at = text.find(first); at != npos; at = text.find(first, at + 1))
        if (const auto end = text.find("-----", at + first.size());
            end != npos && text.compare(end, last.size(), last) == 0)
          blocks_.insert(text.substr(at, end + last.size() - at) + "\n");
    }
  }

  std::set<std::string> blocks_;
};

// Most clients prefer the name in lower case.
std::pair<std::string, std::string> either_case(const Surroundings& surroundings,
                                                const std::string& name) {
  auto value = surroundings.value(name);
  if (!value.empty()) return {name, std::move(value)};
  return {upper(name), surroundings.value(upper(name))};
}

std::optional<Url> own_proxy(const Surroundings& surroundings, const std::string& variable) {
  auto found = either_case(surroundings, variable);
  if (found.second.empty()) found = either_case(surroundings, "all_proxy");
  const auto& [name, value] = found;
  if (value.empty()) return std::nullopt;
  auto url = parse_url(contains(value, "://") ? value : "http://" + value);
  if (!url || (url->scheme != "http" && url->scheme != "https"))
    throw UsageError(fmt::format(
        "{0} is not the URL of an http:// or https:// proxy, and squall can send the agent's "
        "traffic on through no other kind. Correct {0}, or unset it.",
        name));
  return url;
}

}  // namespace

std::string Surroundings::value(const std::string& name) const {
  for (auto entry = env.rbegin(); entry != env.rend(); ++entry)
    if (entry->first == name) return entry->second;
  const char* inherited = std::getenv(name.c_str());
  return inherited == nullptr ? "" : inherited;
}

proxy::Onward own_proxies(const Surroundings& surroundings) {
  proxy::Onward onward{own_proxy(surroundings, "http_proxy"),
                       own_proxy(surroundings, "https_proxy")};
  const auto list = replace_all(either_case(surroundings, "no_proxy").second, " ", ",");
  for (const auto entry : split(list, ','))
    if (!entry.empty()) onward.exempt.emplace_back(entry);
  return onward;
}

plan::Pairs proxy_variables(const Address& proxy, const std::vector<std::string>& exempt,
                            const std::vector<Address>& opened, const std::vector<Address>& doors) {
  auto wanted = exempt;
  wanted.insert(wanted.end(), {"localhost", "127.0.0.1", "::1"});
  std::vector<std::string> kept;
  for (const auto& entry : wanted)
    if (std::ranges::count(kept, entry) == 0 &&
        std::ranges::none_of(opened, std::bind_front(proxy::might_exempt, entry)))
      kept.push_back(entry);
  // Some clients match a port by its first digits, or by its last.
  for (const auto& door : doors)
    if (std::ranges::count(kept, door.host) == 0 &&
        std::ranges::none_of(
            opened, [&](const Address& host) { return contains(host.text(), door.text()); }))
      kept.push_back(door.text());
  plan::Pairs variables{{"NODE_USE_ENV_PROXY", "1"}};
  for (const std::string name : {"http_proxy", "https_proxy", "no_proxy"}) {
    const auto value = name == "no_proxy" ? join(kept, ",") : "http://" + proxy.text();
    variables.insert(variables.end(), {{name, value}, {upper(name), value}});
  }
  return variables;
}

Trust::Trust(const std::string& root, const Surroundings& surroundings) {
  const auto add_named = [&](Roots& roots, const char* variable) {
    const auto paths = surroundings.value(variable);
    for (const auto path : split(paths, ':'))
      if (!path.empty()) roots.add_path(std::filesystem::path(surroundings.folder) / path);
  };
  Roots all;
  all.add_path(X509_get_default_cert_file());
  all.add_path(X509_get_default_cert_dir());
  add_named(all, "SSL_CERT_DIR");
  for (const auto* variable : bundle_variables) add_named(all, variable);
  Roots nodes;
  add_named(nodes, node_variable);

  const auto temporary = Surroundings{}.value("TMPDIR");
  const auto parent = std::filesystem::absolute(temporary.empty() ? "/tmp" : temporary);
  folder_ = parent / "squall-ca-XXXXXX";
  if (mkdtemp(folder_.data()) == nullptr)
    throw RunError(fmt::format("cannot make a folder in {} for the run's CA certificate: {}",
                               printable(parent.string()), system_reason()));
  try {
    write_file(bundle(), root + all.text());
    write_file(extra(), root + nodes.text());
  } catch (const Error&) {
    remove();
    throw;
  }
}

Trust::~Trust() { remove(); }

void Trust::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

plan::Pairs Trust::variables() const {
  plan::Pairs variables{{node_variable, extra()}};
  for (const auto* name : bundle_variables) variables.emplace_back(name, bundle());
  return variables;
}

}  // namespace squall::lab
