#include "text/jinja/limits.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"

namespace scoria::jinja {
namespace {

// Only its changes mean something, since a value may end on another thread than it began on.
thread_local std::int64_t held_bytes = 0;

struct Account {
  std::size_t steps;
  std::size_t bytes_left = steps * kBytesPerStep;
  std::int64_t held_before = held_bytes;
};

thread_local std::optional<Account> account;

}  // namespace

StepBudget::StepBudget(std::size_t steps) {
  account = Account{std::min(steps, kMaxSteps)};
}

StepBudget::~StepBudget() {
  account.reset();
}

void spend_steps(std::size_t steps) {
  spend_bytes(std::min(steps, kMaxSteps + 1) * kBytesPerStep);
}

void spend_bytes(std::size_t bytes) {
  if (!account) return;
  if (bytes > account->bytes_left) fault("it takes more than {} steps", account->steps);
  account->bytes_left -= bytes;
}

void check_room(std::size_t bytes) {
  if (account &&
      std::cmp_greater(held_bytes - account->held_before + static_cast<std::int64_t>(bytes), kMaxHeldBytes)) {
    fault("its values take more than {} of memory", human_size(kMaxHeldBytes));
  }
}

HeldMemory::~HeldMemory() {
  held_bytes -= static_cast<std::int64_t>(bytes_);
}

void HeldMemory::add(std::size_t bytes) {
  check_room(bytes);
  bytes_ += bytes;
  held_bytes += static_cast<std::int64_t>(bytes);
}

}  // namespace scoria::jinja
