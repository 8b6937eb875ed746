// One repository on the hub: its protocol, and what its refusals mean.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hub/http.hpp"
#include "hub/settings.hpp"

namespace scoria::hub {

struct RemoteFile {
  std::string path;
  std::string hash;  // SHA-256 of the contents, or git's SHA-1
  std::uint64_t size = 0;
};

// Takes the bytes of a file that start at `position`.
using FileSink = std::function<void(std::uint64_t position, std::string_view bytes)>;

// Pinned to the commit that the main branch had at construction, so that files of two versions never mix.
class Remote {
 public:
  // A mirror that has no API names the commit only with a file, so it is asked for each of `usual_names`.
  Remote(Settings settings, std::string repository, std::span<const std::string> usual_names);

  const std::string& commit() const { return commit_; }

  // Every file's path, or nothing if the server gives no listing.
  std::optional<std::vector<std::string>> list();

  // Nothing if there is no such file.
  std::optional<RemoteFile> find(const std::string& path);

  // Asks for the bytes [offset, end). A server may send the whole file instead. Each thread brings its own client.
  void read(HttpClient& http, const RemoteFile& file, std::uint64_t offset, std::uint64_t end,
            const FileSink& sink) const;

 private:
  struct Page {
    Response response;
    std::string body;
  };

  std::string main_commit(std::span<const std::string> usual_names);
  std::string absolute(const std::string& link) const;
  bool at_endpoint(const std::string& url) const;
  Request request(const std::string& url) const;
  std::string file_url(std::string_view revision, std::string_view path) const;
  Page get_page(const std::string& url);
  Response head_file(std::string_view revision, std::string_view path);
  [[noreturn]] void fail_with(const Response& response) const;

  Settings settings_;
  std::string repository_;
  HttpClient http_;
  std::string commit_;
  std::map<std::string, RemoteFile> known_;  // by path: those whose hash the server has told
};

}  // namespace scoria::hub
