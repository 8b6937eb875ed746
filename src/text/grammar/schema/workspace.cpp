#include "text/grammar/schema/workspace.hpp"

#include "base/error.hpp"

namespace scoria::grammar {

void Workspace::spend(std::size_t steps, std::string_view origin) {
  steps_ += steps;
  if (steps_ <= kMaxSteps) return;
  fail(ErrorKind::invalid_argument,
       "{} is too large, or has too many combinations of anyOf, oneOf and allOf: reading a request's schemas may take "
       "{} steps. Use fewer or simpler ones.",
       origin, kMaxSteps);
}

}  // namespace scoria::grammar
