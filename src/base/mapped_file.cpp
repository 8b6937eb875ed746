#include "base/mapped_file.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/display.hpp"
#include "base/mapping.hpp"
#include "base/operating_system.hpp"
#include "base/pages.hpp"

namespace scoria {

std::string quoted_path(const std::filesystem::path& path) {
  constexpr std::size_t kLongestPath = 4096;  // the end of a path is what tells most
  // In quotes, each backslash would be doubled.
  return in_quotes(kIsWindows ? path.generic_string() : path.string(), kLongestPath);
}

MappedFile::MappedFile(std::filesystem::path path) : path_(std::move(path)) {
  auto mapping = std::make_shared<const Mapping>(path_);
  address_ = const_cast<std::byte*>(mapping->bytes().data());
  size_ = mapping->bytes().size();
  list_mapping(std::move(mapping));
}

MappedFile::~MappedFile() {
  unlist_mapping(address_);
}

// Dropping the pages of any other memory would wipe it.
void release_mapped_pages(std::span<const std::byte> bytes) {
  for (const auto& mapping : mappings_of(bytes)) {
    const std::span<const std::byte> all = mapping->bytes();
    const std::byte* const begin = std::max(bytes.data(), all.data(), std::less{});
    const std::byte* const end = std::min(bytes.data() + bytes.size(), all.data() + all.size(), std::less{});
    drop_pages(begin, static_cast<std::size_t>(end - begin));
  }
}

}  // namespace scoria
