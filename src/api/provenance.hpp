#pragma once

#include <future>
#include <optional>
#include <scoria/options.hpp>
#include <string>

#include "formats/model_files.hpp"
#include "trust/blake3.hpp"

namespace scoria {

// Which model has been loaded.
struct Provenance {
  trust::Digest root{};
  std::optional<std::string> publisher;  // with EngineOptions::require_signed
};

// Starts hashing the files on other threads, so that the model can load meanwhile. The result throws if a signature is
// required and lacking.
std::future<Provenance> trace_provenance(const ModelFiles& files, const EngineOptions& options);

}  // namespace scoria
