#include "backends/cpu/buffer.hpp"

#include <sys/mman.h>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::cpu {

Buffer::Buffer(std::size_t bytes, std::string_view purpose, Pages pages) {
  if (bytes == 0) return;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    fail(ErrorKind::out_of_memory, "Cannot get {} of memory for {}. Use a lower --context, or a smaller model.",
         human_size(bytes), purpose);
  }
  madvise(memory, bytes, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // only advice: it may be refused
  data_ = {static_cast<std::byte*>(memory), {bytes}};
}

void Buffer::Unmap::operator()(std::byte* memory) const {
  munmap(memory, bytes);
}

}  // namespace scoria::cpu
