// Models by name: downloads from Hugging Face into the cache that its other clients share.
#pragma once

#include <filesystem>
#include <string_view>

#include "hub/gguf_choice.hpp"
#include "hub/progress.hpp"

namespace scoria::hub {

enum class Parts {
  whole,
  vocabulary,  // a checkpoint folder without its weights; a GGUF holds both in one file, so it comes whole
};

// Whether a MODEL argument stands for `owner/repo[:quant]`. What exists on disk does not, nor does what reads as a
// path (./x, /a/b, a/b.gguf): a mistyped path must be reported as missing, not sent to a server.
bool is_hub_name(std::string_view argument);

// Downloads what the cache lacks of `owner/repo[:quant]`, and returns the GGUF file or the checkpoint folder. The path
// leads through symbolic links: find a file's neighbours before resolving it.
std::filesystem::path fetch(std::string_view name, Parts parts, const ProgressCallback& on_progress = {});

// Gives the label of one of a repository's quantizations, which come best first, or throws.
using Chooser = std::function<std::string(std::span<const Quantization>)>;

// As fetch(), of the whole model. But for a GGUF repository with no label it asks `choose`, and from then on the name
// without a label stands for that choice.
std::filesystem::path pull(std::string_view name, const Chooser& choose, const ProgressCallback& on_progress = {});

}  // namespace scoria::hub
