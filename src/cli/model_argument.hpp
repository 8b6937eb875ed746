#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "cli/command.hpp"

namespace scoria::cli {

enum class ModelParts : std::uint8_t { everything, vocabulary };

// The MODEL argument.
struct ModelArgument {
  std::string name;

  Parameter parameter();

  // For people, and without the folders that lead to it.
  std::string short_name() const;

  // The GGUF file or checkpoint folder. An owner/repo is downloaded first, with a progress bar.
  std::filesystem::path locate(ModelParts parts = ModelParts::everything) const;
};

}  // namespace scoria::cli
