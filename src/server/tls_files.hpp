#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace scoria::server {

struct TlsFiles {
  std::string certificate;  // in PEM, with its chain
  std::string key;
};

// For a server, with TLS 1.2 or later. The files may be in any encoding that decode_text() takes.
std::shared_ptr<SSL_CTX> load_tls_context(const TlsFiles& files);

}  // namespace scoria::server
