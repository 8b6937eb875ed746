#include "server/tls_files.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <fstream>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/text_file.hpp"

namespace scoria::server {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// It may be a pipe, so that a key need never lie on a disk.
std::string read_pem(const std::filesystem::path& path) {
  constexpr std::size_t kMostBytes = 1'000'000;
  std::ifstream file(path, std::ios::binary);
  std::string bytes(kMostBytes, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (!file.eof()) {
    fail(ErrorKind::bad_file, "{} cannot be read, or has more than {}. Give a PEM file.", quoted_path(path),
         human_size(kMostBytes));
  }
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return decode_text(bytes, quoted_path(path));
}

Owned<BIO> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree};
}

bool use_chain(SSL_CTX* context, const std::string& pem) {
  const Owned<BIO> reader = reader_of(pem);
  const Owned<X509> own(PEM_read_bio_X509_AUX(reader.get(), nullptr, nullptr, nullptr), X509_free);
  if (!own || SSL_CTX_use_certificate(context, own.get()) != 1) return false;
  while (const Owned<X509> issuer{PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr), X509_free}) {
    if (SSL_CTX_add1_chain_cert(context, issuer.get()) != 1) return false;
  }
  const bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  return is_at_end;
}

bool use_key(SSL_CTX* context, const std::string& pem) {
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  return key && SSL_CTX_use_PrivateKey(context, key.get()) == 1 && SSL_CTX_check_private_key(context) == 1;
}

}  // namespace

std::shared_ptr<SSL_CTX> load_tls_context(const TlsFiles& files) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) fail(ErrorKind::io, "OpenSSL cannot set up TLS. Check its configuration.");
  SSL_CTX_set_options(context.get(), SSL_OP_NO_COMPRESSION | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  if (!use_chain(context.get(), read_pem(files.certificate)) || !use_key(context.get(), read_pem(files.key))) {
    fail(ErrorKind::bad_file, "{} and {} are not a certificate and its key. Give two PEM files that match.",
         quoted_path(files.certificate), quoted_path(files.key));
  }
  return context;
}

}  // namespace scoria::server
