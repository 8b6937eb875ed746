// The flags of the commands that run a model.
#pragma once

#include <optional>
#include <scoria/options.hpp>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/device_flags.hpp"

namespace scoria::cli {

struct EngineFlags {
  DeviceFlags device;
  std::string precision = "fast";
  std::optional<int> context;
  bool deterministic = false;
  std::optional<int> deterministic_batch;
  bool constant_time = false;
  std::optional<int> prune;
  std::optional<std::string> prune_sample_file;
  std::optional<std::string> prune_sample;  // its text, after read_files()
  std::optional<std::string> memory;
  std::optional<std::string> cache_type;
  std::optional<std::string> quant;

  Parameter deterministic_batch_parameter();

  Parameters parameters(const std::string& context_help = "Tokens of prompt and reply together");

  // For a caller that will ask for options() once the files can no longer be read.
  void read_files();
  EngineOptions options() const;

  bool operator==(const EngineFlags&) const = default;
};

// The same for a file with other line ends.
std::string read_prune_sample(const std::string& file);

// Of the commands that generate.
struct SpeculationFlags {
  std::optional<std::string> source;
  std::optional<std::string> draft;

  Parameters parameters(std::string_view usual = "ngram");

  // Downloads the draft model, if need be.
  void apply_to(EngineOptions& options) const;
};

// Of the commands whose answers are recorded.
struct TrustFlags {
  bool require_signed = false;
  bool no_audit = false;

  Parameters parameters();

  void apply_to(EngineOptions& options) const;
};

Parameters sampling_parameters(SamplingOptions& sampling);

}  // namespace scoria::cli
