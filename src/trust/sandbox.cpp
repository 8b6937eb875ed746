#include "trust/sandbox.hpp"

#include "base/json.hpp"

namespace scoria::trust {
namespace {

SandboxState current;

}  // namespace

std::string_view SandboxState::summary() const {
  if (programs && connections && reads && writes) return "enforced";
  return programs || connections || reads || writes ? "partial" : "off";
}

Json SandboxState::json() const {
  return {{"state", summary()}, {"programs", programs}, {"connections", connections},
          {"reads", reads},     {"writes", writes},     {"memory_cap", memory_cap ? Json(*memory_cap) : Json()}};
}

const SandboxState& sandbox_state() {
  return current;
}

}  // namespace scoria::trust
