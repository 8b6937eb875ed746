#include "formats/gguf_split.hpp"

#include <string>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "formats/file_limits.hpp"

namespace scoria {
namespace {

// What a part says of its place in the set.
struct Place {
  std::int64_t index = 0;
  std::int64_t parts = 1;
  std::int64_t tensors = 0;  // in all parts

  bool operator==(const Place&) const = default;
};

Place read_place(const GgufMetadata& metadata) {
  const std::int64_t parts = metadata.integer("split.count").value_or(1);
  if (parts == 0 || parts == 1) return {};  // merging parts leaves a count of 0
  if (parts < 0 || parts > kMaxWeightFiles)
    metadata.reject("split.count", fmt::format("from 0 to {}", kMaxWeightFiles));
  const std::int64_t index = metadata.integer("split.no").value_or(-1);
  if (index < 0 || index >= parts) metadata.reject("split.no", fmt::format("from 0 to {}", parts - 1));
  const std::int64_t tensors = metadata.integer("split.tensors.count").value_or(-1);
  if (tensors < 0 || std::cmp_greater(tensors, kMaxTensors)) {
    metadata.reject("split.tensors.count", fmt::format("from 0 to {}", kMaxTensors));
  }
  return {index, parts, tensors};
}

std::string name_tag(std::int64_t index, std::int64_t parts) {
  return fmt::format("-{:05}-of-{:05}", index + 1, parts);
}

GgufFile read_sibling(const GgufFile& known, std::int64_t index) {
  const Place place = read_place(known.metadata);
  std::filesystem::path path = known.file->path();
  std::string name = path.filename().string();
  const std::string tag = name_tag(place.index, place.parts);
  const std::size_t tag_start = name.rfind(tag);
  if (tag_start == std::string::npos) {
    fail(ErrorKind::bad_file, "{} is part {} of {}, and its name must say so for the others to be found: NAME{}.gguf.",
         known.metadata.origin(), place.index + 1, place.parts, tag);
  }
  path.replace_filename(name.replace(tag_start, tag.size(), name_tag(index, place.parts)));
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    fail(ErrorKind::not_found, "{} is missing. Put all {} parts of the model in one folder.", quoted_path(path),
         place.parts);
  }

  GgufFile sibling = read_gguf(path);
  if (read_place(sibling.metadata) != Place{index, place.parts, place.tensors}) {
    fail(ErrorKind::bad_file, "{} is not part {} of the same model as {}. Download the parts again.", quoted_path(path),
         index + 1, known.metadata.origin());
  }
  return sibling;
}

}  // namespace

GgufFile read_first_gguf_part(const std::filesystem::path& any_part) {
  GgufFile part = read_gguf(any_part);
  if (read_place(part.metadata).index == 0) return part;
  return read_sibling(part, 0);
}

WeightFiles read_gguf_parts(const GgufFile& first_part) {
  const Place place = read_place(first_part.metadata);
  WeightFiles parts{{first_part.file}, first_part.tensors};
  if (place.parts == 1) return parts;
  std::vector<StoredTensor>& tensors = parts.tensors;
  for (std::int64_t index = 1; index < place.parts; ++index) {
    const GgufFile part = read_sibling(first_part, index);
    parts.files.push_back(part.file);
    tensors.insert(tensors.end(), part.tensors.begin(), part.tensors.end());
    check_limit(first_part.metadata.origin(), tensors.size(), kMaxTensors, "or more tensors in its parts");
  }
  check_distinct(tensors);
  if (std::ssize(tensors) != place.tensors) {
    fail(ErrorKind::bad_file,
         "The parts of {} hold {} tensors, not {}, so one is from another set. Download them again.",
         first_part.metadata.origin(), tensors.size(), place.tensors);
  }
  return parts;
}

}  // namespace scoria
