#include "api/provenance.hpp"

#include "trust/identity.hpp"
#include "trust/manifest.hpp"

namespace scoria {

std::future<Provenance> trace_provenance(const ModelFiles& files, const EngineOptions& options) {
  return std::async(std::launch::async, [files, threads = options.threads, needs_signature = options.require_signed] {
    Provenance provenance{.root = trust::model_root(files, threads.value_or(0))};
    if (needs_signature) provenance.publisher = trust::require_trusted_publisher(files, provenance.root);
    return provenance;
  });
}

}  // namespace scoria
