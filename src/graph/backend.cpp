#include "graph/backend.hpp"

#include "graph/footprint.hpp"

namespace scoria {

Footprint Backend::measure(std::span<const Plan> /*plans*/, const CacheShape& /*cache*/) {
  return {};
}

}  // namespace scoria
