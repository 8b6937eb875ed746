#include "server/http.hpp"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <httplib.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <future>
#include <list>
#include <system_error>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "server/http_error.hpp"
#include "server/sockets.hpp"

namespace scoria::server {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxBodyBytes = 32'000'000;
constexpr auto kPatienceWithClients = 10s;  // for one read or write

// The library's own pool may leave a connection of a burst waiting behind another's stream.
class ThreadPerConnection final : public httplib::TaskQueue {
 public:
  explicit ThreadPerConnection(int most) : most_(most) {}

  bool enqueue(std::function<void()> serve) override {
    connections_.remove_if([](const auto& one) { return one.wait_for(0s) == std::future_status::ready; });
    if (std::ssize(connections_) >= most_) return false;
    try {
      connections_.push_back(std::async(std::launch::async, std::move(serve)));
      return true;
    } catch (const std::system_error&) {
      return false;  // the system has no thread left
    }
  }

  void shutdown() override { connections_.clear(); }  // which waits for each

 private:
  int most_;
  std::list<std::future<void>> connections_;
};

std::unique_ptr<httplib::Server> make_server(const std::optional<TlsFiles>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  auto server = std::make_unique<httplib::SSLServer>(tls->certificate.c_str(), tls->key.c_str());
  if (!server->is_valid()) {
    fail(ErrorKind::bad_file, "{} and {} are not a certificate and its key. Give two readable PEM files that match.",
         quoted_path(tls->certificate), quoted_path(tls->key));
  }
  return server;
}

std::string read_body(const httplib::Request& request, const httplib::ContentReader& reader) {
  if (request.is_multipart_form_data()) throw HttpError(415, "", "The request is a form. Send JSON.");
  std::string body;
  const auto append = [&](const char* bytes, std::size_t count) {
    body.append(bytes, count);
    return body.size() <= kMaxBodyBytes;
  };
  const bool is_declared_too_long = request.get_header_value_u64("Content-Length") > kMaxBodyBytes;
  if (!is_declared_too_long && reader(append)) return body;
  if (is_declared_too_long || body.size() > kMaxBodyBytes) {
    throw HttpError(413, "", fmt::format("The request has more than {}. Send less.", human_size(kMaxBodyBytes)));
  }
  throw HttpError(400, "", "The request's body cannot be read. Send it whole, without pauses and uncompressed.");
}

// The library looks for the end of the socket's bytes, which TLS's unread farewell hides.
std::function<bool()> departure_check(const httplib::Request& request) {
  if (request.ssl == nullptr) return request.is_connection_closed;
  return [socket = SSL_get_fd(static_cast<const SSL*>(request.ssl))] { return has_hung_up(socket); };
}

void answer(const HttpServer::Handler& handler, const httplib::Request& request, httplib::Response& response,
            const httplib::ContentReader* reader) {
  HttpResponse made = handler({.method = request.method,
                               .path = request.path,
                               .peer = request.remote_addr,
                               .model = request.get_param_value("model"),
                               .header = [&](const std::string& name) { return request.get_header_value(name); },
                               .read_body = [&] { return reader == nullptr ? "" : read_body(request, *reader); },
                               .client_left = departure_check(request)});
  response.status = made.status;
  for (const auto& [name, value] : made.headers) response.set_header(name, value);
  if (!made.stream) return response.set_content(std::move(made.body), made.content_type);
  response.set_chunked_content_provider(
      made.content_type, [stream = std::move(made.stream)](std::size_t /*offset*/, httplib::DataSink& sink) {
        bool is_heard = true;
        stream([&](std::string_view text) {
          return is_heard = is_heard && (text.empty() || sink.write(text.data(), text.size()));
        });
        if (is_heard) sink.done();
        return is_heard;
      });
}

}  // namespace

struct HttpServer::Library {
  std::unique_ptr<httplib::Server> server;
};

HttpServer::HttpServer(const std::string& host, int port, const std::optional<TlsFiles>& tls)
    : library_(std::make_unique<Library>(make_server(tls))) {
  httplib::Server& server = *library_->server;
  // The library's default would let two servers share a port.
  server.set_socket_options([](socket_t socket) { claim_port_alone(static_cast<Socket>(socket)); });
  server.set_tcp_nodelay(true).set_read_timeout(kPatienceWithClients).set_write_timeout(kPatienceWithClients);
  server.set_payload_max_length(2 * kMaxBodyBytes);  // it reads so much, so that the sender lives to see our refusal

  errno = 0;
  const int bound = port == 0 ? server.bind_to_any_port(host) : server.bind_to_port(host, port) ? port : -1;
  if (bound < 0) {
    // The library leaves the cause in errno only on Linux.
    const int cause = errno == EACCES ? EACCES : EADDRINUSE;
    const bool is_the_port = port != 0 && httplib::Server().bind_to_any_port(host) >= 0;
    fail(ErrorKind::io, "Cannot listen on {}, port {}: {}. Choose another with {}.", in_quotes(host), port,
         is_the_port ? std::generic_category().message(cause) : "it is no address of this machine",
         is_the_port ? "--port" : "--host");
  }
  const bool is_ipv6 = host.find(':') != std::string::npos;
  url_ = fmt::format("{}://{}:{}", tls ? "https" : "http", is_ipv6 ? "[" + host + "]" : host, bound);
}

HttpServer::~HttpServer() = default;

void HttpServer::run(const Handler& handler, const std::vector<std::string>& post_paths, int most_connections) {
  using Handling = httplib::Server::HandlerResponse;
  httplib::Server& server = *library_->server;
  server.new_task_queue = [=] { return new ThreadPerConnection(most_connections); };
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    if (request.method == "POST" && std::ranges::count(post_paths, request.path) > 0) return Handling::Unhandled;
    answer(handler, request, response, nullptr);
    return Handling::Handled;
  });
  for (const std::string& path : post_paths) {
    server.Post(path, [&](const httplib::Request& request, httplib::Response& response,
                          const httplib::ContentReader& reader) { answer(handler, request, response, &reader); });
  }
  server.set_error_handler([](const httplib::Request& request, httplib::Response& response) {
    if (!response.body.empty()) return;
    const std::string message = fmt::format("{}. Send well-formed HTTP.", httplib::status_message(response.status));
    response.set_content(HttpError(response.status, "", message).body(request.path), "application/json");
  });
  if (!server.listen_after_bind()) fail(ErrorKind::io, "The socket of {} has failed. Start the server again.", url_);
}

void HttpServer::stop() {
  library_->server->wait_until_ready();
  library_->server->stop();
}

}  // namespace scoria::server
