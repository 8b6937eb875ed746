#pragma once

#include <future>
#include <optional>
#include <scoria/options.hpp>
#include <string>

#include "formats/model_files.hpp"
#include "trust/blake3.hpp"

namespace scoria {

namespace quantize {
struct Quantized;
}

// Which model has been loaded.
struct Provenance {
  struct Source {
    trust::Digest root{};
    std::string recipe;  // as the text of a file
  };

  trust::Digest root{};
  std::optional<Source> source;          // if scoria has quantized it
  std::optional<std::string> publisher;  // with EngineOptions::require_signed
};

// Starts hashing the files on other threads, so that the model can load meanwhile. The result throws if a signature is
// required and lacking.
std::future<Provenance> trace_provenance(const ModelFiles& files, const EngineOptions& options);
// Here the signature is the source's.
std::future<Provenance> trace_provenance(const quantize::Quantized& quantized, const std::string& recipe,
                                         const EngineOptions& options);

}  // namespace scoria
