// Who may call the server. These throw an HttpError for those who may not.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/api_key.hpp"
#include "server/http.hpp"

namespace scoria::server {

// Whether only this machine can reach an address or name.
bool is_loopback(std::string_view host);

// Keeps web pages from reaching the server through their visitor's browser: directly, which the Origin header shows, or
// by a name of theirs that they point at this machine, which the Host header shows.
class SiteCheck {
 public:
  // `origins` may call from a browser, and are told so by CORS. In either list, "*" stands for all.
  SiteCheck(const std::string& bound_host, const std::vector<std::string>& hosts,
            const std::vector<std::string>& origins);

  // Returns the CORS headers for the response.
  HttpHeaders check(const HttpRequest& request) const;

 private:
  bool allows_host(const std::string& name) const;

  bool is_public_;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
};

void check_key(const HttpRequest& request, const ApiKey& key);

}  // namespace scoria::server
