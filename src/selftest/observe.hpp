#pragma once

#include <map>
#include <string>
#include <vector>

#include "selftest/scenario.hpp"

namespace scoria::selftest {

// What a back end made of a scenario.
struct Observation {
  struct StepOutcome {
    std::map<ValueId, std::vector<float>> results;
    std::vector<TokenId> tokens;
  };

  std::vector<StepOutcome> steps;
  std::vector<std::string> kernels;
};

// Finding them runs a step of each shape again, and needs a device that can time its kernels.
enum class KernelNames : std::uint8_t { wanted, unwanted };

// Steps with no results to read are queued as deeply as a back end must allow.
Observation observe(Backend& backend, const Scenario& scenario, bool fused, KernelNames names = KernelNames::wanted);

}  // namespace scoria::selftest
