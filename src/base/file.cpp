#include "base/file.hpp"

namespace scoria {

std::size_t File::read(std::uint64_t position, std::span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const std::size_t got = read_some(position + done, bytes.subspan(done));
    if (got == 0) break;
    done += got;
  }
  return done;
}

void File::write(std::uint64_t position, std::span<const std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) done += write_some(position + done, bytes.subspan(done));
}

void File::append(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) bytes = bytes.subspan(write_some(std::nullopt, bytes));
}

}  // namespace scoria
