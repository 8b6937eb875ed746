// Replaces the global operator new, so only one file of a test program may include it.
#pragma once

#include <cstdlib>
#include <new>

namespace scoria::test {

inline thread_local long allocations = 0;

}  // namespace scoria::test

// NOLINTBEGIN(misc-definitions-in-headers): a replacement may not be inline
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++scoria::test::allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
// NOLINTEND(misc-definitions-in-headers)
