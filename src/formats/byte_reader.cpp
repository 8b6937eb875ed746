#include "formats/byte_reader.hpp"

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {

void ByteReader::expect(std::uint64_t count, std::size_t size) const {
  if (count > rest().size() / size) {
    fail(ErrorKind::bad_file, "{} is cut off or damaged: its header needs more than its {}. Download it again.",
         origin_, human_size(bytes_.size()));
  }
}

std::span<const std::byte> ByteReader::take(std::uint64_t count, std::size_t size) {
  expect(count, size);
  const auto taken = rest().first(count * size);
  position_ += taken.size();
  return taken;
}

std::string_view ByteReader::read_string() {
  const auto bytes = take(read<std::uint64_t>());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace scoria
