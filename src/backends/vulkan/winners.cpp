#include "backends/vulkan/winners.hpp"

#include <algorithm>
#include <optional>

#include "base/cache_file.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "base/text_file.hpp"

namespace scoria::vulkan {
namespace {

constexpr int kVersion = 1;
constexpr std::size_t kMaxFileBytes = std::size_t{16} << 20;  // a model adds a few kB

// Nothing if there is a file, but it is of no use.
std::optional<Winners::Tiles> read_tiles(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return Winners::Tiles{};
  const std::unique_ptr<MappedFile> file = open_cache_file(path, kMaxFileBytes);
  if (!file) return std::nullopt;
  try {
    const Json stored = parse_json(decode_text(file->text(), quoted_path(path)), quoted_path(path));
    if (!stored.contains("version") || stored.at("version") != kVersion || !stored.contains("tiles"))
      return std::nullopt;
    const Json& tiles = stored.at("tiles");
    if (!tiles.is_object() || !std::ranges::all_of(tiles, &Json::is_string)) return std::nullopt;
    return tiles.get<Winners::Tiles>();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Winners::Winners(const Capabilities& caps)
    : device_(fmt::format("{}, {}", caps.info.name, caps.info.driver)),
      path_(cache_folder() / "tuning" / (caps.pipeline_cache_id + ".json")) {
  if (std::optional<Tiles> stored = read_tiles(path_)) {
    tiles_ = std::move(*stored);
  } else {
    log_warning(
        "{} is damaged, or not of version {}. The default tiles are used; `scoria bench --tune` replaces the file.",
        quoted_path(path_), kVersion);
  }
}

const std::string* Winners::find(const std::string& choice) const {
  const auto found = tiles_.find(choice);
  return found == tiles_.end() ? nullptr : &found->second;
}

void Winners::set(const std::string& choice, std::string tile) {
  tiles_[choice] = std::move(tile);
  fresh_.insert(choice);
}

void Winners::save() const {
  Tiles merged = read_tiles(path_).value_or(tiles_);
  for (const std::string& choice : fresh_) merged[choice] = tiles_.at(choice);
  const std::string text = Json{{"version", kVersion}, {"device", device_}, {"tiles", merged}}.dump(
      1, ' ', false, Json::error_handler_t::replace);
  if (!replace_cache_file(path_, {text, "\n"})) {
    fail(ErrorKind::io, "Cannot write {}. Set SCORIA_HOME to a writable folder.", quoted_path(path_));
  }
}

}  // namespace scoria::vulkan
