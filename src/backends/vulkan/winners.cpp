#include "backends/vulkan/winners.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/replace_file.hpp"
#include "base/system.hpp"
#include "base/text_file.hpp"

namespace scoria::vulkan {
namespace {

constexpr int kVersion = 1;

}  // namespace

Winners::Winners(const Capabilities& caps)
    : device_(fmt::format("{}, {}", caps.info.name, caps.info.driver)),
      path_(cache_folder() / "tuning" / (caps.pipeline_cache_id + ".json")) {
  try {
    tiles_ = read();
  } catch (const Error& error) {
    log_warning("{} The default tiles are used; `scoria bench --tune` replaces the file.", error.what());
  }
}

Winners::Tiles Winners::read() const {
  if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) return {};
  const std::string origin = quoted_path(path_);
  const Json file = parse_json(read_text_file(path_), origin);
  const bool known = file.contains("version") && file.at("version") == kVersion && file.contains("tiles");
  if (!known || !file.at("tiles").is_object() || !std::ranges::all_of(file.at("tiles"), &Json::is_string)) {
    fail(ErrorKind::bad_file, "{} is not a list of tiles of version {}.", origin, kVersion);
  }
  return file.at("tiles").get<Tiles>();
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
  Tiles merged;
  try {
    merged = read();
  } catch (const Error&) {
    merged = tiles_;  // the constructor has warned of it
  }
  for (const std::string& choice : fresh_) merged[choice] = tiles_.at(choice);
  const std::string text = Json{{"version", kVersion}, {"device", device_}, {"tiles", merged}}.dump(
      1, ' ', false, Json::error_handler_t::replace);
  if (!replace_file(path_, {text, "\n"})) {
    fail(ErrorKind::io, "Cannot write {}. Set SCORIA_HOME to a writable folder.", quoted_path(path_));
  }
}

}  // namespace scoria::vulkan
