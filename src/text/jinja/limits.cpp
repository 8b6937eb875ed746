#include "text/jinja/limits.hpp"

#include <algorithm>
#include <optional>

#include "text/jinja/fault.hpp"

namespace scoria::jinja {
namespace {

thread_local std::optional<std::size_t> bytes_left;

}  // namespace

StepBudget::StepBudget() {
  bytes_left = kMaxSteps * kBytesPerStep;
}

StepBudget::~StepBudget() {
  bytes_left.reset();
}

void spend_steps(std::size_t steps) {
  spend_bytes(std::min(steps, kMaxSteps + 1) * kBytesPerStep);
}

void spend_bytes(std::size_t bytes) {
  if (!bytes_left) return;
  if (bytes > *bytes_left) fault("rendering takes more than {} steps", kMaxSteps);
  *bytes_left -= bytes;
}

}  // namespace scoria::jinja
