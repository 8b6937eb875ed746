#pragma once

#include <filesystem>
#include <scoria/options.hpp>
#include <string>

namespace scoria::cli {

// The plan with which `scoria run` would load a model, as text or JSON. Throws if nothing fits.
std::string fit_report(const std::filesystem::path& model, const EngineOptions& options, bool as_json);

}  // namespace scoria::cli
