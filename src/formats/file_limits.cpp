#include "formats/file_limits.hpp"

#include "base/error.hpp"

namespace scoria {

void check_limit(std::string_view origin, std::uint64_t count, std::uint64_t limit, std::string_view what) {
  if (count <= limit) return;
  fail(ErrorKind::bad_file, "{} has {} {}, and the limit is {}. It may be damaged: download it again.", origin, count,
       what, limit);
}

}  // namespace scoria
