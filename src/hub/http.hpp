// HTTP requests, over libcurl, with the user's proxy and certificate settings.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <scoria/error.hpp>
#include <string>
#include <string_view>

namespace scoria::hub {

// A failure of the network or of a server, which may be gone at the next try.
class TransientError : public Error {
 public:
  explicit TransientError(const std::string& message, std::chrono::seconds wait = {})
      : Error(ErrorKind::io, message), wait_(wait) {}

  // How long the server asked to be left alone.
  std::chrono::seconds wait() const { return wait_; }

 private:
  std::chrono::seconds wait_;
};

struct Request {
  std::string url;
  std::string token;                  // goes to the URL's own scheme, host and port, and to no other by a redirect
  std::chrono::seconds timeout;       // of silence
  std::uint64_t offset = 0;           // the first byte wanted
  std::optional<std::uint64_t> last;  // and the last, unless it is the file's
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  // by lowercase name

  bool ok() const { return status == 200 || status == 206; }
  std::string header(const std::string& name) const;  // empty if absent
};

// Takes each piece of a successful reply's body, and may throw to end the transfer.
using BodySink = std::function<void(const Response&, std::string_view bytes)>;

// Keeps connections open between requests. A request that gets no whole reply throws TransientError.
class HttpClient {
 public:
  HttpClient();

  Response head(const Request& request);                       // follows no redirect
  Response get(const Request& request, const BodySink& sink);  // follows redirects

 private:
  Response perform(const Request& request, const BodySink* sink);

  std::unique_ptr<void, void (*)(void*)> curl_;
};

// "https://host:port", without any password that the URL holds.
std::string origin_of(const std::string& url);

// Percent-encodes all but the slashes.
std::string url_path(std::string_view path);

}  // namespace scoria::hub
