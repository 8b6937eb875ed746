#include "cli/fit_report.hpp"

#include <fmt/format.h>

#include "api/model_source.hpp"
#include "api/speculation.hpp"
#include "base/display.hpp"
#include "base/json.hpp"
#include "cli/terminal.hpp"
#include "cli/text_table.hpp"
#include "graph/kv_cache.hpp"

namespace scoria::cli {
namespace {

std::string_view cache_type_of(const Fit& fit, const EngineOptions& options) {
  const bool is_exact = options.precision == EngineOptions::Precision::exact;
  return name_of(cache_type_for(is_exact ? Precision::exact : Precision::fast, fit.cache));
}

// A device's layers run up to the next one's first.
int layers_at(const Fit& fit, int site) {
  const Placement& placement = fit.planner.placement;
  if (site == placement.devices()) return placement.host_layers;
  std::vector<int> edges{placement.host_layers};
  edges.insert(edges.end(), placement.cuts.begin(), placement.cuts.end());
  edges.push_back(fit.planner.model.config().layers);
  return edges.at(static_cast<std::size_t>(site) + 1) - edges.at(static_cast<std::size_t>(site));
}

std::string json_report(const Forecast& forecast, const EngineOptions& options) {
  const Fit& fit = forecast.fit;
  Json devices = Json::array();
  for (const auto& [backend, footprint, is_limited] : fit.shares) {
    devices.push_back({{"device", backend},
                       {"layers", layers_at(fit, static_cast<int>(devices.size()))},
                       {"weights", footprint.weights},
                       {"cache", footprint.cache},
                       {"working", footprint.working},
                       {"total", footprint.total()},
                       {"available", footprint.available}});
  }
  const Json report{{"context", fit.sizes.context},
                    {"chunk", fit.sizes.step_tokens},
                    {"cache_type", cache_type_of(fit, options)},
                    {"recipe", forecast.recipe ? Json(*forecast.recipe) : Json()},
                    {"cpu_embedding", fit.sizes.host_embedding > 0 || fit.sizes.host_layers > 0},
                    {"cpu_experts", fit.sizes.host_experts},
                    {"devices", std::move(devices)},
                    {"notes", describe_concessions(fit)}};
  return json_text(report) + '\n';
}

std::string text_report(const Forecast& forecast, const EngineOptions& options) {
  const Fit& fit = forecast.fit;
  const std::string_view when = forecast.is_cached ? "already made" : "to be made at the first start";
  const Table choices{
      {"weights", forecast.quantization ? fmt::format("{} ({})", *forecast.quantization, when) : "as in the files"},
      {"context", fmt::format("{} tokens", fit.sizes.context)},
      {"cache", std::string(cache_type_of(fit, options))},
      {"chunk", fmt::format("{} tokens", fit.sizes.step_tokens)}};

  Table memory{{"device", "layers", "weights", "cache", "working", "total", "of"}};
  for (const auto& [backend, footprint, is_limited] : fit.shares) {
    memory.push_back({printable(backend), fmt::to_string(layers_at(fit, static_cast<int>(memory.size()) - 1)),
                      human_size(footprint.weights), human_size(footprint.cache), human_size(footprint.working),
                      human_size(footprint.total()), human_size(footprint.available)});
  }
  Table costs;
  for (std::string& line : describe_concessions(fit)) costs.push_back({std::move(line)});
  return section("Plan", choices) + '\n' + section("Memory", memory) +
         (costs.empty() ? "" : '\n' + section("Given up to fit", costs));
}

}  // namespace

std::string fit_report(const std::filesystem::path& model, const EngineOptions& options, bool as_json) {
  ModelSource source(model, options, {.may_embed = true});
  const Checkpoint& checkpoint = source.checkpoint();
  const Device device = select_device_for(checkpoint, options).confirmed();
  const Purpose purpose = checkpoint.generates()
                              ? Purpose{.context = options.context, .options = {.checks_drafts = speculates(options)}}
                              : embedding_purpose(checkpoint, device, options.context, {});
  const Forecast forecast = source.forecast(device, purpose);
  return as_json ? json_report(forecast, options) : text_report(forecast, options);
}

}  // namespace scoria::cli
