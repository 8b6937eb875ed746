#include "api/provenance.hpp"

#include "base/error.hpp"
#include "quantize/quantizer.hpp"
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

// The cache's file names its source's root, and so covers the tokenizer too.
std::future<Provenance> trace_provenance(const quantize::Quantized& quantized, const std::string& recipe,
                                         const EngineOptions& options) {
  return std::async(std::launch::async, [quantized, recipe, options] {
    Provenance provenance{.root = quantized.root, .source = {{quantized.source_root, recipe}}};
    if (!options.require_signed) return provenance;
    const Provenance source = trace_provenance(quantized.files, options).get();
    if (source.root != quantized.source_root) {
      fail(ErrorKind::bad_file, "The weight cache's entry for {} was made from other files. Delete {}.",
           quantized.files.origin(), quoted_path(quantize::weight_cache_folder()));
    }
    provenance.publisher = source.publisher;
    return provenance;
  });
}

}  // namespace scoria
