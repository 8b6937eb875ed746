// The chat page: the files of web/, which the build puts into the program.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/http.hpp"

namespace scoria::server {

// Nothing if the request is not for one of the page's files. They hold no secret, and so need no key.
std::optional<HttpResponse> page_file(const HttpRequest& request);

// The key is in the fragment, which a browser sends to no server. It must be one that make_key_text() made.
std::string sign_in_link(std::string_view url, std::string_view key);

}  // namespace scoria::server
