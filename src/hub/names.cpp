#include "hub/names.hpp"

#include <algorithm>
#include <filesystem>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/operating_system.hpp"

namespace scoria::hub {
namespace {

constexpr std::size_t kLongestName = 96;  // the hub's limit for an owner and for a repository
constexpr std::size_t kLongestPath = 1024;

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
}

// "--" stands for the slash in the cache's folder names, so the hub forbids it.
bool is_name(std::string_view text) {
  return !text.empty() && text.size() <= kLongestName && std::ranges::all_of(text, is_name_character) &&
         !text.starts_with('.') && !text.starts_with('-') && text.find("--") == std::string_view::npos &&
         text.find("..") == std::string_view::npos;
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// To Windows a colon starts a drive's path, "x. " is "x", and "nul.txt" is a device.
bool means_more_on_windows(const std::string& name) {
  std::string stem = ascii_lowercase(name.substr(0, name.find('.')));
  stem.resize(stem.find_last_not_of(' ') + 1);
  const bool is_port = stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) && stem[3] <= '9';
  return name.find_first_of(R"(:*?"<>|)") != std::string::npos || name.ends_with('.') || name.ends_with(' ') ||
         is_port || stem == "con" || stem == "prn" || stem == "aux" || stem == "nul";
}

}  // namespace

std::optional<ModelName> parse_model_name(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string_view repository = text.substr(0, colon);
  const std::size_t slash = repository.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  if (!is_name(repository.substr(0, slash)) || !is_name(repository.substr(slash + 1))) return std::nullopt;
  if (colon == std::string_view::npos) return ModelName{.repository = std::string(repository)};
  const std::string_view quant = text.substr(colon + 1);
  if (!is_contained_path(quant)) return std::nullopt;
  return ModelName{.repository = std::string(repository), .quant = std::string(quant)};
}

ModelName require_model_name(std::string_view text) {
  if (std::optional<ModelName> name = parse_model_name(text)) return *std::move(name);
  fail(ErrorKind::invalid_argument, "{} is not of the form owner/repo[:quant].", in_quotes(text));
}

bool is_sha1(std::string_view text) {
  return is_hex(text, 40);
}

bool is_sha256(std::string_view text) {
  return is_hex(text, 64);
}

bool is_contained_path(std::string_view path) {
  const auto is_forbidden = [](unsigned char c) { return c < 0x20 || c == 0x7f || c == '\\'; };
  if (path.empty() || path.size() > kLongestPath || std::ranges::any_of(path, is_forbidden)) return false;
  const auto is_step_down = [](const auto& part) {
    if (kIsWindows && means_more_on_windows(part.string())) return false;
    return !part.empty() && part != "/" && part != "." && part != "..";
  };
  return !path.starts_with('/') && std::ranges::all_of(std::filesystem::path(path), is_step_down);
}

}  // namespace scoria::hub
