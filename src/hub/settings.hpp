// The environment variables that Hugging Face's own clients read.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace scoria::hub {

struct Settings {
  std::filesystem::path cache;
  std::string endpoint;  // with no closing slash
  std::string token;     // empty for an anonymous user
  bool offline = false;
  std::chrono::seconds question_timeout{};  // silence after which a small request fails
  std::chrono::seconds download_timeout{};  // the same for a file's contents
};

Settings settings_from_environment();

}  // namespace scoria::hub
