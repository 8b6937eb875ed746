#include <scoria/version.hpp>

namespace scoria {

std::string_view version() noexcept {
  return SCORIA_VERSION;
}

}  // namespace scoria
