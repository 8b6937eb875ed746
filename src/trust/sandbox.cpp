#include "trust/sandbox.hpp"

#include "base/json.hpp"

namespace scoria::trust {

std::string_view SandboxState::summary() const {
  if (programs && connections && reads && writes) return "enforced";
  return programs || connections || reads || writes ? "partial" : "off";
}

Json SandboxState::json() const {
  return {{"state", summary()}, {"programs", programs}, {"connections", connections},
          {"reads", reads},     {"writes", writes},     {"memory_cap", memory_cap ? Json(*memory_cap) : Json()}};
}

}  // namespace scoria::trust
