// Which models `scoria serve` offers, and how each runs: from its arguments, a settings file and the local store.
#pragma once

#include <optional>
#include <string>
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
  TrustFlags trust;

  Parameters parameters();
};

struct ServedModels {
  std::vector<std::string> arguments;
  std::optional<std::string> name;  // of the first
  std::optional<std::string> settings_file;
  std::optional<int> most_loaded;
  ModelFlags flags;

  Parameters parameters();

  // Downloads the models that the arguments and the settings name.
  server::CatalogOptions gather() const;
};

}  // namespace scoria::cli
