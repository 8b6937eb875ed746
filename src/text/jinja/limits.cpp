#include "text/jinja/limits.hpp"

#include <algorithm>
#include <optional>

#include "text/jinja/fault.hpp"

namespace scoria::jinja {
namespace {

struct Account {
  std::size_t steps;
  std::size_t bytes_left = steps * kBytesPerStep;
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

}  // namespace scoria::jinja
