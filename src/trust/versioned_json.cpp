#include "trust/versioned_json.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/text_file.hpp"

namespace scoria::trust {

Json read_versioned_json(const std::filesystem::path& file, int version, std::string_view kind,
                         std::string_view remedy) {
  const std::string origin = quoted_path(file);
  const std::string text = read_text_file(file);
  Json document;
  try {
    document = parse_json(text, origin);
  } catch (const Error&) {  // whose message would quote the file, and that may be a secret given by mistake
    fail(ErrorKind::bad_file, "{} is not {}: it is not JSON, or is cut off. {}", origin, kind, remedy);
  }
  const auto stated = document.find("version");
  if (stated == document.end() || !stated->is_number_integer() || *stated < version) {
    fail(ErrorKind::bad_file, "{} is not {}: it has no valid version. {}", origin, kind, remedy);
  }
  if (*stated > version) fail(ErrorKind::unsupported, "{} is from a later scoria. Upgrade this one.", origin);
  return document;
}

}  // namespace scoria::trust
