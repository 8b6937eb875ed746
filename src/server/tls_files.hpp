#pragma once

#include <memory>
#include <string>

struct ssl_ctx_st;  // OpenSSL's SSL_CTX

namespace scoria::server {

struct TlsFiles {
  std::string certificate;  // in PEM, with its chain
  std::string key;
};

// For a server, with TLS 1.2 or later. The files may be in any encoding that decode_text() takes.
std::shared_ptr<ssl_ctx_st> load_tls_context(const TlsFiles& files);

}  // namespace scoria::server
