// What to paste into the common clients so that they use this server. The key is never part of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "server/http.hpp"

namespace scoria::server {

struct ClientSettings {
  std::string_view client;
  std::string_view place;  // where the text goes
  std::string text;
  bool shown_at_start = false;
};

// `url` has no path. With no context length, each client is left to its own guess.
std::vector<ClientSettings> client_settings(const std::string& url, const std::string& model,
                                            std::optional<int> context);

// A few lines for the terminal, which point to the chat page for the rest.
std::vector<std::string> start_lines(const std::string& url, const std::string& model, std::optional<int> context);

// GET /scoria/clients: the settings for each model of `model_list`, which is what /v1/models answers. Their URL is the
// one that the request came by, since that is known to work from where the user is.
Json native_clients(const HttpRequest& request, const Json& model_list);

// The server's URL for this machine. An address that stands for all, such as 0.0.0.0, is not one to call.
std::string local_url(const HttpServer& http);

}  // namespace scoria::server
