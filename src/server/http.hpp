// HTTP and TLS, with a thread for each connection. Only http.cpp sees the library.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/tls_files.hpp"

namespace scoria::server {

// Takes the next piece of a request's body. It may throw.
using Receive = std::function<void(std::string_view)>;

struct HttpRequest {
  std::string method;
  std::string path;
  std::string peer;   // its address
  std::string model;  // from the query
  bool is_encrypted = false;
  // These two serve until the handler returns. A body is not read until it is asked for.
  std::function<std::string(const std::string& name)> header;  // empty if absent
  std::function<void(const Receive&)> read_body;               // throws an HttpError
  std::function<bool()> client_left;
};

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

// False if the client has left, or has stopped reading.
using Send = std::function<bool(std::string_view)>;

struct HttpResponse {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::function<void(const Send&)> stream;  // in place of the body; it must not throw
  HttpHeaders headers;
};

class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;  // it must not throw

  // Takes the port at once, so that a conflict shows before a model loads. Port 0 takes any that is free.
  HttpServer(const std::string& host, int port, const std::optional<TlsFiles>& tls);
  ~HttpServer();

  const std::string& url() const { return url_; }

  // Answers until stop(), and then lets the responses that have begun come to their ends. Only a POST to one of
  // `post_paths` has a body. A connection past `most_connections` is refused.
  void run(const Handler& handler, const std::vector<std::string>& post_paths, int most_connections);

  // From another thread, at any time after run() has been or is about to be called.
  void stop();

 private:
  class Library;

  std::unique_ptr<Library> library_;
  std::string url_;
};

}  // namespace scoria::server
