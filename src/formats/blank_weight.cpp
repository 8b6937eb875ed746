#include "formats/blank_weight.hpp"

#include <sys/mman.h>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

struct Unmap {
  std::size_t size;

  void operator()(void* address) const { munmap(address, size); }
};

}  // namespace

Weight blank_like(Weight like) {
  void* const address = mmap(nullptr, like.bytes(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) {
    fail(ErrorKind::out_of_memory, "There is no address space for the {} of {}. Raise the limit of `ulimit -v`.",
         human_size(like.bytes()), in_quotes(like.name));
  }
  like.data = static_cast<const std::byte*>(address);
  like.owner = std::shared_ptr<void>(address, Unmap{like.bytes()});
  return like;
}

bool is_blank(const Weight& weight) {
  return std::get_deleter<Unmap>(weight.owner) != nullptr;
}

}  // namespace scoria
