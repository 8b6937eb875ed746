#include "server/access.hpp"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <array>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "server/http_error.hpp"

namespace scoria::server {
namespace {

bool is_address(int family, const std::string& name) {
  in6_addr address{};
  return inet_pton(family, name.c_str(), &address) == 1;
}

// "[::1]:8080" gives "::1", and "LocalHost.:80" gives "localhost".
std::string host_name(std::string_view authority) {
  if (authority.starts_with('[')) {
    authority = authority.substr(1, authority.find(']') - 1);
  } else if (std::ranges::count(authority, ':') == 1) {
    authority = authority.substr(0, authority.find(':'));
  }
  if (authority.ends_with('.')) authority.remove_suffix(1);
  return ascii_lowercase(authority);
}

std::string machine_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? ascii_lowercase(name.data()) : "localhost";
}

bool lists(const std::vector<std::string>& list, const std::string& item) {
  return std::ranges::any_of(list, [&](const std::string& entry) { return entry == item || entry == "*"; });
}

}  // namespace

bool is_loopback(std::string_view host) {
  const std::string name = host_name(host);
  return name == "localhost" || name == "::1" || (name.starts_with("127.") && is_address(AF_INET, name));
}

SiteCheck::SiteCheck(const std::string& bound_host, const std::vector<std::string>& hosts,
                     const std::vector<std::string>& origins)
    : is_public_(!is_loopback(bound_host)), hosts_{host_name(bound_host), "host.docker.internal"} {
  if (is_public_) hosts_.insert(hosts_.end(), {machine_name(), machine_name() + ".local"});
  for (const std::string& host : hosts) {
    if (host.empty() || host.find('/') != std::string::npos) {
      fail(ErrorKind::invalid_argument, "--allow-host takes a name such as llm.example, not {}.", in_quotes(host));
    }
    hosts_.push_back(host_name(host));
  }
  for (std::string_view origin : origins) {
    if (origin.ends_with('/')) origin.remove_suffix(1);
    if (origin != "*" && (origin.find("://") == std::string::npos || std::ranges::count(origin, '/') != 2)) {
      fail(ErrorKind::invalid_argument, "--allow-origin takes an origin such as http://localhost:3000, not {}.",
           in_quotes(origin));
    }
    origins_.push_back(ascii_lowercase(origin));
  }
}

bool SiteCheck::allows_host(const std::string& name) const {
  // No page can point an address somewhere else.
  const bool is_any_address = is_address(AF_INET, name) || is_address(AF_INET6, name);
  return is_loopback(name) || (is_public_ && is_any_address) || lists(hosts_, name);
}

HttpHeaders SiteCheck::check(const HttpRequest& request) const {
  const std::string host = ascii_lowercase(request.header("Host"));
  if (!allows_host(host_name(host))) {
    throw HttpError(403, "host_not_allowed",
                    fmt::format("The server does not answer to the name {}. Start it with --allow-host and that name.",
                                in_quotes(host_name(host))));
  }
  const std::string origin = request.header("Origin");
  const std::string lower = ascii_lowercase(origin);
  if (origin.empty() || lower == "http://" + host || lower == "https://" + host) return {};
  if (!lists(origins_, lower)) {
    throw HttpError(403, "origin_not_allowed",
                    fmt::format("Pages from {} may not call the server. Start it with --allow-origin and that origin.",
                                in_quotes(origin)));
  }
  HttpHeaders cors{{"Access-Control-Allow-Origin", origin}, {"Access-Control-Expose-Headers", "*"}, {"Vary", "Origin"}};
  if (request.method == "OPTIONS") {
    cors.emplace_back("Access-Control-Allow-Methods", "GET, POST");
    cors.emplace_back("Access-Control-Allow-Headers", request.header("Access-Control-Request-Headers"));
  }
  return cors;
}

void check_key(const HttpRequest& request, const ApiKey& key) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string authorization = request.header("Authorization");
  const bool has_bearer = ascii_lowercase(authorization).starts_with(kScheme);
  if (has_bearer && key.matches(std::string_view(authorization).substr(kScheme.size()))) return;
  const std::string plain = request.header("x-api-key");  // as Anthropic's clients send it
  if (!plain.empty() && key.matches(plain)) return;
  throw HttpError(
      401, "invalid_api_key",
      fmt::format(
          "The API key is {}. Send it as `Authorization: Bearer KEY` or `x-api-key: KEY`. The server printed it at its "
          "first start; `scoria serve --new-key` makes another, and --api-key sets one of your own.",
          has_bearer || !plain.empty() ? "wrong" : "missing"));
}

}  // namespace scoria::server
