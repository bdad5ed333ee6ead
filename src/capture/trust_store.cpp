#include "capture/trust_store.h"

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
#include "net/system_roots.h"
#include "protocols/signature.h"

namespace squall::capture {
namespace {

constexpr std::size_t roots_file_bytes = 16 * limits::mib;

// Each of these variables replaces a client's trusted roots, whereas Node's adds to them.
constexpr std::array bundle_variables{"SSL_CERT_FILE",     "REQUESTS_CA_BUNDLE",
                                      "CURL_CA_BUNDLE",    protocols::signing_clients_ca_variable,
                                      "GIT_SSL_CAINFO",    "HTTPLIB2_CA_CERTS",
                                      "NIX_SSL_CERT_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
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

}  // namespace

TrustStore::TrustStore(const std::string& root, const AgentEnvironment& environment) {
  const auto add_named = [&](Roots& roots, const char* variable) {
    const auto paths = environment.value(variable);
    for (const auto path : split(paths, ':'))
      if (!path.empty()) roots.add_path(std::filesystem::path(environment.folder) / path);
  };
  Roots all;
  all.add_path(net::system_roots_file());
  all.add_path(X509_get_default_cert_dir());
  add_named(all, "SSL_CERT_DIR");
  for (const auto* variable : bundle_variables) add_named(all, variable);
  Roots nodes;
  add_named(nodes, node_variable);

  const auto temporary = AgentEnvironment{}.value("TMPDIR");
  const auto parent = std::filesystem::absolute(temporary.empty() ? "/tmp" : temporary);
  folder_ = parent / "squall-ca-XXXXXX";
  if (mkdtemp(folder_.data()) == nullptr)
    throw RunError("cannot make a folder in {} for the run's CA certificate: {}",
                   printable(parent.string()), system_reason());
  try {
    write_file(bundle(), root + all.text());
    write_file(extra(), root + nodes.text());
  } catch (const Error&) {
    remove();
    throw;
  }
}

TrustStore::~TrustStore() { remove(); }

void TrustStore::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

plan::Pairs TrustStore::variables() const {
  plan::Pairs variables{{node_variable, extra()}};
  for (const auto* name : bundle_variables) variables.emplace_back(name, bundle());
  return variables;
}

}  // namespace squall::capture
