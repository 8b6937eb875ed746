#include "server/http.hpp"

#include "server/client_watch.hpp"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// The library's own limits on a head would refuse without saying which was passed.
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH scoria::server::kMaxHeadBytes
#define CPPHTTPLIB_HEADER_MAX_LENGTH scoria::server::kMaxHeadBytes
#define CPPHTTPLIB_MAX_LINE_LENGTH (scoria::server::kMaxHeadBytes + 1)
#define CPPHTTPLIB_HEADER_MAX_COUNT scoria::server::kMaxHeaders
#include <httplib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <future>
#include <list>
#include <system_error>

#include "base/display.hpp"
#include "base/error.hpp"
#include "server/http_error.hpp"
#include "server/sockets.hpp"

namespace scoria::server {
namespace {

using namespace std::chrono_literals;

constexpr int kMostRefusing = 64;  // connections past the limit that are being told so. Further ones are just closed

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

struct Connection {
  ClientWatch watch;
  bool is_surplus = false;
  bool is_refused = false;  // and so is closed after this response
};

// The library gives its handlers no way to their connection, but each connection has a thread.
thread_local Connection connection;

// A refusal looks like the end of the request, since the library answers that with an error.
class WatchedStream final : public httplib::Stream {
 public:
  WatchedStream(httplib::Stream& inner, bool is_encrypted) : inner_(inner), is_encrypted_(is_encrypted) {}

  ssize_t read(char* bytes, std::size_t room) override {
    ClientWatch& watch = connection.watch;
    const ssize_t count = watch.refusal() ? 0 : inner_.read(bytes, room);
    if (count < 0 && inner_.get_error() == httplib::Error::Timeout) watch.note_silence();
    if (count > 0 && !is_encrypted_) watch.note_arrival(static_cast<std::size_t>(count));
    if (count > 0) watch.note_text({bytes, static_cast<std::size_t>(count)});
    return watch.refusal() ? 0 : count;
  }

  using Stream::write;
  ssize_t write(const char* bytes, std::size_t count) override { return inner_.write(bytes, count); }
  bool is_readable() const override { return inner_.is_readable(); }
  bool wait_readable() const override { return inner_.wait_readable(); }
  bool wait_writable() const override { return inner_.wait_writable(); }
  bool is_peer_alive() const override { return inner_.is_peer_alive(); }
  void get_remote_ip_and_port(std::string& ip, int& port) const override { inner_.get_remote_ip_and_port(ip, port); }
  void get_local_ip_and_port(std::string& ip, int& port) const override { inner_.get_local_ip_and_port(ip, port); }
  socket_t socket() const override { return inner_.socket(); }
  time_t duration() const override { return inner_.duration(); }

 private:
  httplib::Stream& inner_;
  bool is_encrypted_;
};

// OpenSSL gathers a handshake or a record within one call, so the pace is watched beneath it.
long watch_encrypted_bytes(BIO* /*bio*/, int event, const char* /*bytes*/, std::size_t /*room*/, int /*argi*/,
                           long /*argl*/, int result, std::size_t* count) {  // NOLINT(readability-non-const-parameter)
  if (event != (BIO_CB_READ | BIO_CB_RETURN) || result <= 0) return result;
  connection.watch.note_arrival(*count);
  return connection.watch.refusal() ? -1 : result;
}

// To close a socket with bytes unread resets it, and the client may then never see why it was refused.
void discard_what_follows(socket_t socket) {
  constexpr time_t kPauseMicroseconds = 100'000;
  const auto end = std::chrono::steady_clock::now() + kPatienceWithClients;
  std::array<char, 1 << 14> bytes{};
  while (std::chrono::steady_clock::now() < end && httplib::detail::select_read(socket, 0, kPauseMicroseconds) > 0 &&
         httplib::detail::read_socket(socket, bytes.data(), bytes.size(), 0) > 0) {
  }
}

void read_body(const httplib::Request& request, const httplib::ContentReader& reader, const Receive& receive) {
  if (request.is_multipart_form_data()) throw HttpError(415, "", "The request is a form. Send JSON.");
  const bool is_whole = reader([&](const char* bytes, std::size_t count) {
    receive({bytes, count});
    return true;
  });
  if (const std::optional<HttpError>& refusal = connection.watch.refusal()) throw HttpError(*refusal);
  if (!is_whole) throw HttpError(400, "", "The request's body cannot be read. Send it whole and uncompressed.");
}

void refuse(const HttpError& error, const httplib::Request& request, httplib::Response& response) {
  response.status = error.status;
  response.set_content(error.body(request.path), "application/json");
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
                               .is_encrypted = request.ssl != nullptr,
                               .header = [&](const std::string& name) { return request.get_header_value(name); },
                               .read_body =
                                   [&](const Receive& receive) {
                                     if (reader != nullptr) read_body(request, *reader, receive);
                                   },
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

// It serves a connection as the library would, but through a ClientWatch.
class HttpServer::Library final : public httplib::Server {
 public:
  explicit Library(std::shared_ptr<SSL_CTX> tls) : tls_(std::move(tls)) {}

  void limit_connections(int most) {
    most_ = most;
    new_task_queue = [most] { return new ThreadPerConnection(most + kMostRefusing); };
  }

 private:
  bool process_and_close_socket(socket_t socket) override {
    connection = {.is_surplus = ++open_ > most_};
    if (connection.is_surplus) --open_;
    const httplib::detail::scope_exit close([&] {
      if (!connection.is_surplus) --open_;
      if (connection.is_refused) discard_what_follows(socket);
      httplib::detail::shutdown_socket(socket);
      httplib::detail::close_socket(socket);
    });
    if (tls_) return serve_encrypted(socket);
    return httplib::detail::process_server_socket(
        svr_sock_, socket, keep_alive_max_count_, keep_alive_timeout_sec_, kPatience, 0, kPatience, 0,
        [&](httplib::Stream& stream, bool is_last, bool& is_over) { return serve(stream, nullptr, is_last, is_over); });
  }

  bool serve_encrypted(socket_t socket) {
    const std::unique_ptr<SSL, void (*)(SSL*)> session(
        static_cast<SSL*>(httplib::tls::create_session(tls_.get(), socket)), SSL_free);
    if (!session) return false;
    BIO_set_callback_ex(SSL_get_rbio(session.get()), watch_encrypted_bytes);
    if (!httplib::tls::accept_nonblocking(session.get(), socket, kPatience, 0, nullptr)) return false;
    const bool is_sound = httplib::detail::process_server_socket_ssl(
        svr_sock_, session.get(), socket, keep_alive_max_count_, keep_alive_timeout_sec_, kPatience, 0, kPatience, 0,
        [&](httplib::Stream& stream, bool is_last, bool& is_over) {
          return serve(stream, session.get(), is_last, is_over);
        });
    httplib::tls::shutdown(session.get(), is_sound);
    return is_sound;
  }

  // One request.
  bool serve(httplib::Stream& stream, SSL* session, bool is_last, bool& is_over) {
    connection.watch = ClientWatch();
    WatchedStream watched(stream, session != nullptr);
    std::string peer;
    int port = 0;
    stream.get_remote_ip_and_port(peer, port);
    const bool is_sound = process_request(watched, peer, port, "", 0, is_last, is_over, [&](httplib::Request& request) {
      request.ssl = session;
      request.ranges.clear();  // no response comes in parts
    });
    is_over = is_over || connection.is_refused;
    return is_sound;
  }

  static constexpr time_t kPatience = kPatienceWithClients.count();  // for one read or write

  std::shared_ptr<SSL_CTX> tls_;
  int most_ = 0;
  std::atomic<int> open_ = 0;
};

HttpServer::HttpServer(const std::string& host, int port, const std::optional<TlsFiles>& tls)
    : library_(std::make_unique<Library>(tls ? load_tls_context(*tls) : nullptr)) {
  httplib::Server& server = *library_;
  allow_many_sockets();
  // The library's default would let two servers share a port.
  server.set_socket_options([](socket_t socket) { claim_port_alone(static_cast<Socket>(socket)); });
  server.set_tcp_nodelay(true).set_read_timeout(kPatienceWithClients).set_write_timeout(kPatienceWithClients);
  server.set_payload_max_length(SIZE_MAX);  // the handler has its own limit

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
  Library& server = *library_;
  server.limit_connections(most_connections);
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    if (connection.is_surplus) {
      const std::string message = fmt::format(
          "The server takes {} connections, and has them all. Try again shortly, or raise --queue.", most_connections);
      refuse({503, "too_many_connections", message}, request, response);
      response.set_header("Retry-After", "1");
      return Handling::Handled;
    }
    if (request.method == "POST" && std::ranges::count(post_paths, request.path) > 0) return Handling::Unhandled;
    answer(handler, request, response, nullptr);
    return Handling::Handled;
  });
  for (const std::string& path : post_paths) {
    server.Post(path, [&](const httplib::Request& request, httplib::Response& response,
                          const httplib::ContentReader& reader) { answer(handler, request, response, &reader); });
  }
  server.set_error_handler([](const httplib::Request& request, httplib::Response& response) {
    connection.is_refused = true;
    if (!response.body.empty()) return;
    const std::string message = fmt::format("{}. Send well-formed HTTP.", httplib::status_message(response.status));
    refuse(connection.watch.refusal().value_or(HttpError(response.status, "", message)), request, response);
  });
  server.set_post_routing_handler(
      [](const auto& /*request*/, auto& /*response*/) { connection.watch.note_response(); });
  if (!server.listen_after_bind()) fail(ErrorKind::io, "The socket of {} has failed. Start the server again.", url_);
}

void HttpServer::stop() {
  library_->wait_until_ready();
  library_->stop();
}

}  // namespace scoria::server
