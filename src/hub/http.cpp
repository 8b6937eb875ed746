#include "hub/http.hpp"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <filesystem>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/system.hpp"

namespace scoria::hub {
namespace {

constexpr long kMostRedirects = 10;
constexpr long kReceiveBuffer = 512L << 10;

// libcurl's own default is a path on the machine that built it, so a relocated program looks for the system's.
std::optional<std::string> certificate_bundle() {
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (auto path = environment_variable(name)) return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL
                           "/etc/ssl/ca-bundle.pem",                             // openSUSE
                           "/etc/ssl/cert.pem"}) {
    if (std::error_code error; std::filesystem::exists(path, error)) return path;
  }
  return std::nullopt;
}

void set_certificates(CURL* curl) {
  auto bundle = certificate_bundle();
  auto folder = environment_variable("SSL_CERT_DIR");
  // REQUESTS_CA_BUNDLE may name a folder.
  if (std::error_code error; bundle && std::filesystem::is_directory(*bundle, error)) {
    folder = std::exchange(bundle, std::nullopt);
  }
  if (!bundle && !folder) return;
  for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}) {
    curl_easy_setopt(curl, option, bundle ? bundle->c_str() : nullptr);
  }
  for (const CURLoption option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH}) {
    curl_easy_setopt(curl, option, folder ? folder->c_str() : nullptr);
  }
}

void set_route(CURL* curl, const Request& request) {
  const bool encrypted = ascii_lowercase(request.url).starts_with("https:");
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, encrypted ? "https" : "http,https");
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMostRedirects);
  // libcurl reads every proxy variable itself, except this one in capitals.
  const auto proxy = environment_variable("HTTP_PROXY");
  if (proxy && !encrypted && !environment_variable("http_proxy")) curl_easy_setopt(curl, CURLOPT_PROXY, proxy->c_str());

  const long seconds = request.timeout.count();
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, seconds);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
}

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// libcurl leaves out Authorization when a redirect changes the scheme, host or port.
HeaderList request_headers(const Request& request) {
  curl_slist* list = curl_slist_append(nullptr, "Accept-Encoding: identity");
  list = curl_slist_append(list, "User-Agent: scoria");
  if (!request.token.empty()) list = curl_slist_append(list, ("Authorization: Bearer " + request.token).c_str());
  if (request.offset > 0 || request.last) {
    const std::string last = request.last ? std::to_string(*request.last) : "";
    list = curl_slist_append(list, fmt::format("Range: bytes={}-{}", request.offset, last).c_str());
  }
  return {list, curl_slist_free_all};
}

// The status and headers of the last reply in a chain of redirects.
Response last_response(CURL* curl) {
  Response response;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr) {
    response.headers[ascii_lowercase(header->name)] = header->value;
  }
  return response;
}

struct Transfer {
  CURL* curl;
  const BodySink* sink;
  std::optional<Response> response;
  std::exception_ptr failure;  // an exception must not unwind through libcurl
};

std::size_t receive(const char* bytes, std::size_t /*always_one*/, std::size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    if (!transfer.response) transfer.response = last_response(transfer.curl);
    if (!transfer.response->ok()) return 0;  // an error page, of any length
    (*transfer.sink)(*transfer.response, {bytes, size});
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

[[noreturn]] void fail_transfer(const Request& request, CURLcode code, std::string_view detail) {
  const std::string cause = fmt::format("The connection to {} failed: {}.", origin_of(request.url),
                                        in_quotes(detail.empty() ? curl_easy_strerror(code) : detail));
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    fail(ErrorKind::io, "{} Set SSL_CERT_FILE to the certificates that this network needs.", cause);
  }
  throw TransientError(cause + " Check the network, the proxy variables and HF_ENDPOINT, then try again.");
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient() : curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) fail(ErrorKind::io, "libcurl did not start. Download the model another way and pass its path.");
}

Response HttpClient::head(const Request& request) {
  return perform(request, nullptr);
}

Response HttpClient::get(const Request& request, const BodySink& sink) {
  return perform(request, &sink);
}

Response HttpClient::perform(const Request& request, const BodySink* sink) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  set_route(curl, request);
  set_certificates(curl);
  const HeaderList headers = request_headers(request);
  Transfer transfer{.curl = curl, .sink = sink};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, sink != nullptr ? CURLOPT_FOLLOWLOCATION : CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kReceiveBuffer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());

  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (transfer.response && !transfer.response->ok()) return *transfer.response;
  if (code != CURLE_OK) fail_transfer(request, code, detail.data());
  return last_response(curl);
}

std::string origin_of(const std::string& url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string::npos) return {};
  const std::size_t start = scheme_end + 3;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  return ascii_lowercase(url.substr(0, start) + authority.substr(authority.rfind('@') + 1));
}

std::string url_path(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '-' && c <= '9') || c == '_';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace scoria::hub
