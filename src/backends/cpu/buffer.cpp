#include "backends/cpu/buffer.hpp"

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/pages.hpp"

namespace scoria::cpu {

Buffer::Buffer(std::size_t bytes, std::string_view purpose, Pages pages) {
  if (bytes == 0) return;
  void* memory = allocate_pages(bytes, pages == Pages::huge);
  if (memory == nullptr) {
    fail(ErrorKind::out_of_memory, "Cannot get {} of memory for {}. Use a lower --context, or a smaller model.",
         human_size(bytes), purpose);
  }
  data_ = {static_cast<std::byte*>(memory), {bytes}};
}

void Buffer::Unmap::operator()(std::byte* memory) const {
  free_pages(memory, bytes);
}

}  // namespace scoria::cpu
