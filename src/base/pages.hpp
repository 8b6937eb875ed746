// Memory in whole pages, straight from the system.
#pragma once

#include <cstddef>

namespace scoria {

// Zeroed, and provided only as they are first written. Null if there are none. Huge pages are a wish.
void* allocate_pages(std::size_t bytes, bool huge);
void free_pages(void* address, std::size_t bytes);

// Read-only zeros at an address of their own, which take next to no memory. Null if there is no room.
void* map_zeros(std::size_t bytes);
void unmap_zeros(void* address, std::size_t bytes);

// Takes the pages that hold these bytes of a mapped file out of the process's memory. It may wipe any other memory.
void drop_pages(const std::byte* address, std::size_t bytes);

}  // namespace scoria
