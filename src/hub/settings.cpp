#include "hub/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <sstream>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/operating_system.hpp"
#include "base/system.hpp"
#include "base/text_file.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

std::string first_word(const std::string& text) {
  std::string word;
  std::istringstream(text) >> word;
  return word;
}

// Empty if there is no such file. It may be a pipe, as from a password manager.
std::string read_token_file(const fs::path& path) {
  std::array<char, 4096> bytes{};
  const auto size =
      static_cast<std::size_t>(std::ifstream(path, std::ios::binary).read(bytes.data(), bytes.size()).gcount());
  return decode_text({bytes.data(), size}, quoted_path(path));
}

// huggingface_hub expands a leading ~, which a shell leaves alone in quotes and in .env files.
std::optional<fs::path> path_variable(const char* name) {
  const auto value = environment_variable(name);
  const auto home = environment_variable(kIsWindows ? "USERPROFILE" : "HOME");
  if (value && home && (*value == "~" || value->starts_with("~/"))) return *home + value->substr(1);
  return value;
}

fs::path hugging_face_home() {
  if (const auto home = path_variable("HF_HOME")) return *home;
  return user_cache_folder() / "huggingface";
}

fs::path cache_root() {
  if (const auto cache = path_variable("HF_HUB_CACHE")) return *cache;
  return hugging_face_home() / "hub";
}

std::string endpoint() {
  std::string url = environment_variable("HF_ENDPOINT").value_or("https://huggingface.co");
  while (url.ends_with('/')) url.pop_back();
  if (const std::string folded = ascii_lowercase(url);
      !folded.starts_with("https://") && !folded.starts_with("http://")) {
    fail(ErrorKind::invalid_argument, "HF_ENDPOINT is {}. It must start with https:// or http://.", in_quotes(url));
  }
  return url;
}

// Taking one word drops the line end that a pasted token often has, and keeps it from adding a header.
std::string token() {
  if (const auto value = environment_variable("HF_TOKEN")) return first_word(*value);
  if (const auto file = path_variable("HF_TOKEN_PATH")) return first_word(read_token_file(*file));
  return first_word(read_token_file(hugging_face_home() / "token"));
}

bool flag_variable(const char* name) {
  const std::string value = ascii_lowercase(environment_variable(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::chrono::seconds seconds_variable(const char* name, int otherwise) {
  constexpr int kLongestWait = 3600;
  const auto text = environment_variable(name);
  if (!text) return std::chrono::seconds(otherwise);
  int seconds = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, seconds).ptr != end || seconds <= 0) {
    fail(ErrorKind::invalid_argument, "{} is {}. Set it to a whole number of seconds.", name, in_quotes(*text));
  }
  return std::chrono::seconds(std::min(seconds, kLongestWait));
}

}  // namespace

Settings settings_from_environment() {
  return {.cache = cache_root(),
          .endpoint = endpoint(),
          .token = token(),
          .offline = flag_variable("HF_HUB_OFFLINE"),
          .question_timeout = seconds_variable("HF_HUB_ETAG_TIMEOUT", 10),
          .download_timeout = seconds_variable("HF_HUB_DOWNLOAD_TIMEOUT", 30)};
}

}  // namespace scoria::hub
