#include "server/web_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace scoria::server {
namespace {

struct File {
  std::string_view path;
  std::string_view content_type;
  std::string_view text;
};

constexpr auto kFiles = std::to_array<File>({
#include "web_files.inc"
});

// Even if a reply's text did become markup, it could run nothing and fetch nothing from elsewhere.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

}  // namespace

std::optional<HttpResponse> page_file(const HttpRequest& request) {
  const auto* file = std::ranges::find(kFiles, request.path, &File::path);
  if (file == kFiles.end() || (request.method != "GET" && request.method != "HEAD")) return std::nullopt;
  return HttpResponse{.content_type = fmt::format("{}; charset=utf-8", file->content_type),
                      .body = std::string(file->text),
                      .headers = {{"Content-Security-Policy", kPolicy},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Referrer-Policy", "same-origin"},
                                  {"Cache-Control", "no-cache"}}};  // or an upgrade would mix old files with new
}

std::string sign_in_link(std::string_view url, std::string_view key) {
  return fmt::format("{}/#key={}", url, key);
}

}  // namespace scoria::server
