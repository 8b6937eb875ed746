#include "cli/settings_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/text_file.hpp"

namespace scoria::cli {
namespace {

constexpr int kVersion = 1;

// Each failure names the file.
class Reader {
 public:
  explicit Reader(std::string origin) : origin_(std::move(origin)) {}

  void expect(bool holds, std::string_view what, std::string_view expected) const {
    if (!holds) fail(ErrorKind::bad_file, "In {}, {} must be {}. Correct it.", origin_, what, expected);
  }

  void check_keys(const Json& object, std::string_view what, const std::set<std::string>& known) const {
    expect(object.is_object(), what, "an object");
    for (const auto& [key, value] : object.items()) {
      expect(known.contains(key), "the key " + in_quotes(key), fmt::format("one of {}", fmt::join(known, ", ")));
    }
  }

  std::optional<std::string> text(Json& object, const char* key) const {
    if (object[key].is_null()) return std::nullopt;
    expect(object[key].is_string(), key, "a string");
    return object[key].get<std::string>();
  }

  std::vector<std::string> words(Json& object, const char* key) const {
    const Json& list = object[key];
    if (list.is_null()) return {};
    const auto is_word = [](const Json& word) { return word.is_string(); };
    expect(list.is_array() && std::all_of(list.begin(), list.end(), is_word), key, "a list of strings");
    return list.get<std::vector<std::string>>();
  }

 private:
  std::string origin_;
};

}  // namespace

Settings read_settings(const std::filesystem::path& file) {
  Settings settings{.origin = quoted_path(file), .folder = std::filesystem::absolute(file).parent_path()};
  Json json = parse_json(read_text_file(file), settings.origin);
  const Reader reader(settings.origin);
  reader.check_keys(json, "the whole", {"version", "default", "models"});
  reader.expect(json["version"] == kVersion, "version", std::to_string(kVersion));
  settings.default_name = reader.text(json, "default");
  Json& models = json["models"];
  reader.expect(models.is_null() || models.is_object(), "models", "an object, with an entry for each name");
  for (auto& [name, model] : models.items()) {
    reader.check_keys(model, in_quotes(name), {"model", "aliases", "flags"});
    settings.models.push_back({.name = name,
                               .model = reader.text(model, "model").value_or(name),
                               .aliases = reader.words(model, "aliases"),
                               .flags = reader.words(model, "flags")});
  }
  return settings;
}

}  // namespace scoria::cli
