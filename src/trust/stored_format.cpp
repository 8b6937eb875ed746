#include "trust/stored_format.hpp"

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "formats/diagnosis.hpp"

namespace scoria::trust {

Json StoredFormat::read(const std::filesystem::path& file) const {
  const std::string origin = quoted_path(file);
  const MappedFile bytes(file);
  if (bytes.text().size() > max_bytes)
    reject(origin, fmt::format("it is larger than the limit of {}", human_size(max_bytes)));
  return parse(decode_model_text(bytes.text(), origin), origin);
}

Json StoredFormat::parse(std::string_view text, std::string_view origin) const {
  Json document;
  try {
    document = parse_json(text, origin);
  } catch (const Error&) {
    reject(origin, "it is not JSON, or is cut off");
  }
  const auto stated = document.find("version");
  if (stated == document.end() || !stated->is_number_integer() || *stated < version) {
    reject(origin, "it has no valid version");
  }
  if (*stated > version) fail(ErrorKind::unsupported, "{} is from a later scoria. Upgrade this one.", origin);
  return document;
}

void StoredFormat::check_size(std::size_t bytes, std::string_view origin) const {
  if (bytes <= max_bytes) return;
  fail(ErrorKind::unsupported, "{} would take {}, and {} may have {}. Give it fewer entries.", origin,
       human_size(bytes), kind, human_size(max_bytes));
}

void StoredFormat::reject(std::string_view origin, std::string_view fault) const {
  fail(ErrorKind::bad_file, "{} is not {}: {}. {}", origin, kind, fault, remedy);
}

}  // namespace scoria::trust
