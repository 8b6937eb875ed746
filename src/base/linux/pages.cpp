#include "base/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace scoria {

void* allocate_pages(std::size_t bytes, bool huge) {
  void* const address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  madvise(address, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return address;
}

void free_pages(void* address, std::size_t bytes) {
  munmap(address, bytes);
}

void* map_zeros(std::size_t bytes) {
  void* const address = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address == MAP_FAILED ? nullptr : address;
}

void unmap_zeros(void* address, std::size_t bytes) {
  munmap(address, bytes);
}

void drop_pages(const std::byte* address, std::size_t bytes) {
  const std::size_t into_page =
      reinterpret_cast<std::uintptr_t>(address) % static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<std::byte*>(address) - into_page, into_page + bytes, MADV_DONTNEED);
}

}  // namespace scoria
