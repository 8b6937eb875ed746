// Which models `scoria serve` offers, and how each runs: from its arguments, a settings file and the local store.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/chat_flags.hpp"
#include "cli/inference_flags.hpp"
#include "server/catalog.hpp"

namespace scoria::cli {

// What a settings file may set for one model. The command line's hold for all.
struct ModelFlags {
  ServiceOptions service;
  std::optional<std::string> pooling;
  bool no_prefix_cache = false;
  bool allow_control_tokens = false;
  std::optional<int> unload_after;  // in seconds
  ChatFlags chat;
  EngineFlags engine;
  SpeculationFlags speculation;
  TrustFlags trust;

  Parameters parameters();
};

// What the models will ask of the sandbox, whenever they load.
struct ModelNeeds {
  std::vector<std::filesystem::path> models;
  std::vector<std::filesystem::path> recipes;
  bool store = false;  // all that have been downloaded, or will be
  bool gpu = false;
};

inline constexpr std::string_view kSandboxRemedy =
    "Allow what it needs with --allow-read or --allow-write, or use --no-sandbox.";

struct Gathered {
  server::CatalogOptions catalog;
  ModelNeeds needs;
};

struct ServedModels {
  std::vector<std::string> arguments;
  std::optional<std::string> name;  // of the first
  std::optional<std::string> settings_file;
  std::optional<int> most_loaded;
  ModelFlags flags;

  Parameters parameters();

  // Downloads the models that the arguments and the settings name, and reads the templates. It starts no thread, and
  // loads no driver.
  Gathered gather() const;
};

}  // namespace scoria::cli
