#include "formats/byte_reader.hpp"

#include "base/display.hpp"
#include "base/error.hpp"
#include "formats/file_limits.hpp"

namespace scoria {

void ByteReader::expect(std::uint64_t count, std::size_t size) const {
  if (count > rest().size() / size) {
    fail(ErrorKind::bad_file, "{} is cut off or damaged: its header needs more than its {}. Download it again.",
         origin_, human_size(bytes_.size()));
  }
  check_limit(origin_, position_ + count * size, kMaxHeaderBytes, "or more bytes of header");
}

std::span<const std::byte> ByteReader::take(std::uint64_t count, std::size_t size) {
  expect(count, size);
  const auto taken = rest().first(count * size);
  position_ += taken.size();
  return taken;
}

std::string_view ByteReader::take_text(std::uint64_t size) {
  return {reinterpret_cast<const char*>(take(size).data()), size};
}

std::string_view ByteReader::read_name() {
  const auto size = read<std::uint64_t>();
  check_limit(origin_, size, kMaxNameBytes, "bytes in a name");
  return take_text(size);
}

}  // namespace scoria
