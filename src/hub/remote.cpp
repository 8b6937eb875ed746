#include "hub/remote.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "hub/names.hpp"

namespace scoria::hub {
namespace {

using nlohmann::json;

constexpr std::size_t kLargestPage = 16 << 20;  // the hub's pages hold 1,000 files, in about 300 kB
constexpr int kMostPages = 100;
constexpr int kMostRenames = 5;

// The number that follows `label` in a header.
std::optional<std::uint64_t> number_after(std::string_view label, std::string_view header) {
  const std::size_t at = header.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  header.remove_prefix(at + label.size());
  std::uint64_t number = 0;
  if (std::from_chars(header.data(), header.data() + header.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

// W/"abc" -> abc
std::string bare_etag(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return ascii_lowercase(etag);
}

// From `<url>; rel="next"`, among other links. Empty on the last page.
std::string next_page(std::string_view links) {
  const std::size_t relation = links.find("rel=\"next\"");
  const std::size_t open = links.rfind('<', relation);
  if (relation == std::string_view::npos || open == std::string_view::npos) return {};
  return std::string(links.substr(open + 1, links.find('>', open) - open - 1));
}

std::string text_at(const json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

// An entry of the listing. Without access to a gated repository, its hashes are masked.
std::optional<RemoteFile> listed_file(const json& entry) {
  const json& stored = entry.contains("lfs") ? entry.at("lfs") : entry;
  const std::string hash = text_at(stored, "oid");
  const auto size = entry.find("size");
  if (!(is_sha1(hash) || is_sha256(hash)) || size == entry.end() || !size->is_number_unsigned()) return std::nullopt;
  return RemoteFile{.path = text_at(entry, "path"), .hash = hash, .size = size->get<std::uint64_t>()};
}

bool is_redirect(const Response& response) {
  return response.status >= 300 && response.status < 400;
}

}  // namespace

Remote::Remote(Settings settings, std::string repository, std::span<const std::string> usual_names)
    : settings_(std::move(settings)), repository_(std::move(repository)), commit_(main_commit(usual_names)) {}

std::string Remote::main_commit(std::span<const std::string> usual_names) {
  const Page page = get_page(fmt::format("{}/api/models/{}/revision/main", settings_.endpoint, repository_));
  if (std::string commit = text_at(json::parse(page.body, nullptr, false), "sha"); is_sha1(commit)) return commit;
  Response refusal = page.response;
  if (refusal.status == 429 || !refusal.header("x-error-code").empty()) fail_with(refusal);
  for (const std::string& name : usual_names) {
    refusal = head_file("main", name);
    if (std::string commit = refusal.header("x-repo-commit"); is_sha1(commit)) return commit;
    if (refusal.status != 404) break;
  }
  fail_with(refusal);
}

std::optional<std::vector<std::string>> Remote::list() {
  std::vector<std::string> paths;
  std::string url = fmt::format("{}/api/models/{}/tree/{}?recursive=true", settings_.endpoint, repository_, commit_);
  for (int pages = 0; !url.empty(); ++pages) {
    if (pages == kMostPages) {
      fail(ErrorKind::unsupported, "{} has too many files to list. Download the model another way and pass its path.",
           repository_);
    }
    const Page page = get_page(url);
    const json entries = json::parse(page.body, nullptr, false);
    if (!entries.is_array()) {
      if (pages > 0 || page.response.status == 429) fail_with(page.response);
      return std::nullopt;
    }
    for (const json& entry : entries) {
      const std::string path = text_at(entry, "path");
      if (text_at(entry, "type") != "file" || !is_contained_path(path)) continue;
      paths.push_back(path);
      if (const auto file = listed_file(entry)) known_[path] = *file;
    }
    url = absolute(next_page(page.response.header("link")));
  }
  return paths;
}

std::optional<RemoteFile> Remote::find(const std::string& path) {
  if (const auto found = known_.find(path); found != known_.end()) return found->second;
  const Response response = head_file(commit_, path);
  if (response.status == 404) return std::nullopt;
  if (!response.ok() && !is_redirect(response)) fail_with(response);

  std::string hash = bare_etag(response.header("x-linked-etag"));
  if (hash.empty()) hash = bare_etag(response.header("etag"));
  auto size = number_after("", response.header("x-linked-size"));
  if (!size && response.ok()) size = number_after("", response.header("content-length"));
  if (!(is_sha1(hash) || is_sha256(hash)) || !size) {
    fail(ErrorKind::io, "{} gives no hash and size for {}, so a download could not be checked. Check HF_ENDPOINT.",
         origin_of(settings_.endpoint), in_quotes(path));
  }
  return known_[path] = {.path = path, .hash = hash, .size = *size};
}

void Remote::read(HttpClient& http, const RemoteFile& file, std::uint64_t offset, std::uint64_t end,
                  const FileSink& sink) const {
  // Always through the hub: the addresses that it redirects to expire.
  Request ranged = request(file_url(commit_, file.path));
  ranged.timeout = settings_.download_timeout;
  ranged.offset = offset;
  if (end < file.size) ranged.last = end - 1;
  std::optional<std::uint64_t> position;
  const Response response = http.get(ranged, [&](const Response& reply, std::string_view bytes) {
    if (!position) {
      // A portal's page must not pass for the file from its start, which would cost all that has come so far.
      const std::uint64_t length = number_after("", reply.header("content-length")).value_or(file.size);
      if ((offset > 0 || ranged.last) && reply.status != 206 && length != file.size) {
        throw TransientError(
            fmt::format("The server offers {} bytes for the {} of {}. Check the network and try again.", length,
                        file.size, in_quotes(file.path)));
      }
      position = reply.status == 206 ? number_after("bytes ", reply.header("content-range")) : 0;
      if (!position || *position > offset) fail_with(reply);
    }
    sink(*position, bytes);
    *position += bytes.size();
  });
  if (!response.ok()) fail_with(response);
}

std::string Remote::absolute(const std::string& link) const {
  return link.starts_with('/') && !link.starts_with("//") ? origin_of(settings_.endpoint) + link : link;
}

bool Remote::at_endpoint(const std::string& url) const {
  return origin_of(url) == origin_of(settings_.endpoint);
}

Request Remote::request(const std::string& url) const {
  return {.url = url, .token = at_endpoint(url) ? settings_.token : "", .timeout = settings_.question_timeout};
}

std::string Remote::file_url(std::string_view revision, std::string_view path) const {
  return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, repository_, revision, url_path(path));
}

Remote::Page Remote::get_page(const std::string& url) {
  Page page;
  page.response = http_.get(request(url), [&](const Response& reply, std::string_view bytes) {
    if (page.body.size() + bytes.size() > kLargestPage) fail_with(reply);
    page.body += bytes;
  });
  return page;
}

// A redirect within the hub is for a renamed repository; any other leads to a store that knows no hashes.
Response Remote::head_file(std::string_view revision, std::string_view path) {
  Response response = http_.head(request(file_url(revision, path)));
  for (int renames = 0; renames < kMostRenames && is_redirect(response); ++renames) {
    const std::string location = absolute(response.header("location"));
    if (!at_endpoint(location) || !response.header("x-linked-etag").empty()) break;
    response = http_.head(request(location));
  }
  return response;
}

void Remote::fail_with(const Response& response) const {
  const std::string server = origin_of(settings_.endpoint);
  const std::string code = response.header("x-error-code");
  const std::string_view token_advice =
      settings_.token.empty() ? "set HF_TOKEN to your access token" : "check that your token (HF_TOKEN) may read it";
  if (code == "GatedRepo") {
    fail(ErrorKind::not_found, "{} is gated. Accept its terms at {}/{}, and {}.", repository_, server, repository_,
         token_advice);
  }
  if (code == "RevisionNotFound") {
    fail(ErrorKind::not_found, "{} has no main branch, or it has just been rewritten. See {}/{}.", repository_, server,
         repository_);
  }
  // So as not to reveal private names, the hub answers a mistyped one with 401.
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    fail(ErrorKind::not_found,
         "{} is no file or folder here, and {} serves no model of that name (HTTP {}). Check the spelling; if it is "
         "private, {}.",
         repository_, server, response.status, token_advice);
  }
  if (response.status == 429) {
    constexpr std::uint64_t kDay = 86400;
    const auto wait = number_after("t=", response.header("ratelimit"))
                          .value_or(number_after("", response.header("retry-after")).value_or(1));
    throw TransientError(fmt::format("{} is limiting requests. Try again in {} s.", server, wait),
                         std::chrono::seconds(std::min(wait, kDay)));
  }
  if (response.status >= 500) {
    throw TransientError(fmt::format("{} is failing (HTTP {}). Try again later.", server, response.status));
  }
  fail(ErrorKind::io, "{} does not answer as a model hub does (HTTP {}). Check HF_ENDPOINT and the proxy variables.",
       server, response.status);
}

}  // namespace scoria::hub
