// The file of `scoria serve --settings`, as it is written.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace scoria::cli {

struct Settings {
  struct Model {
    std::string name;
    std::string model;  // a path from `folder`, or a repository
    std::vector<std::string> aliases;
    std::vector<std::string> flags;
  };

  std::string origin;  // the file, as messages show it
  std::filesystem::path folder;
  std::optional<std::string> default_name;
  std::vector<Model> models;
};

Settings read_settings(const std::filesystem::path& file);

}  // namespace scoria::cli
