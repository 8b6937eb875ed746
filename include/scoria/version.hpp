#pragma once

#include <scoria/export.hpp>
#include <string_view>

namespace scoria {

// Of the library that is running, such as "0.1.0".
SCORIA_API std::string_view version() noexcept;

}  // namespace scoria
