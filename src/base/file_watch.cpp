#include "base/file_watch.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/mapping.hpp"

namespace scoria {

void FileWatch::add(std::span<const std::byte> bytes) {
  for (const auto& file : mappings_of(bytes)) {
    if (std::ranges::find(files_, file) == files_.end()) files_.push_back(file);
  }
}

bool FileWatch::has_changed() const {
  return std::ranges::any_of(files_, &Mapping::has_changed);
}

void FileWatch::check() const {
  const auto changed = std::ranges::find_if(files_, &Mapping::has_changed);
  if (changed == files_.end()) return;
  fail(ErrorKind::bad_file,
       "{} was cut, written over or lost while it was in use. Try again once it is whole. To replace a file in use, "
       "write the new one beside it, and rename that.",
       quoted_path((*changed)->path()));
}

}  // namespace scoria
