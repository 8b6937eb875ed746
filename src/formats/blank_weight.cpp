#include "formats/blank_weight.hpp"

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/pages.hpp"

namespace scoria {
namespace {

struct Unmap {
  std::size_t size;

  void operator()(void* address) const { unmap_zeros(address, size); }
};

}  // namespace

Weight blank_like(Weight like) {
  void* const address = map_zeros(like.bytes());
  if (address == nullptr) {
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
