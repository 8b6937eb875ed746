// For the differences of a line. Longer ones are in a layer's folders linux/ and windows/, of which one is built.
#pragma once

namespace scoria {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

}  // namespace scoria
