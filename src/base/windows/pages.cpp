#include "base/pages.hpp"

#include <mutex>
#include <utility>

#include "base/windows/api.hpp"

namespace scoria {
namespace {

// Windows sets memory aside even for pages that can never be written, so all zeros are views of one section.
struct Zeros {
  std::mutex mutex;
  windows::Handle section;
  std::size_t bytes = 0;
  int views = 0;
};

Zeros& zeros() {
  static auto* const shared = new Zeros;  // never destroyed: a static object may own a view
  return *shared;
}

}  // namespace

// Huge pages need a privilege that users do not have.
void* allocate_pages(std::size_t bytes, bool /*huge*/) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void free_pages(void* address, std::size_t /*bytes*/) {
  VirtualFree(address, 0, MEM_RELEASE);
}

void* map_zeros(std::size_t bytes) {
  Zeros& shared = zeros();
  const std::scoped_lock lock(shared.mutex);
  if (!shared.section || shared.bytes < bytes) {
    windows::Handle larger(CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READONLY,
                                              static_cast<DWORD>(bytes >> 32U), static_cast<DWORD>(bytes), nullptr));
    if (!larger) return nullptr;
    shared.section = std::move(larger);  // the views of the old one keep it
    shared.bytes = bytes;
  }
  void* const address = MapViewOfFile(shared.section.get(), FILE_MAP_READ, 0, 0, bytes);
  if (address != nullptr) ++shared.views;
  return address;
}

void unmap_zeros(void* address, std::size_t /*bytes*/) {
  UnmapViewOfFile(address);
  const std::scoped_lock lock(zeros().mutex);
  if (--zeros().views == 0) zeros().section.reset();
}

// Unlocking pages that are not locked takes them out of the working set.
void drop_pages(const std::byte* address, std::size_t bytes) {
  VirtualUnlock(const_cast<std::byte*>(address), bytes);
}

}  // namespace scoria
