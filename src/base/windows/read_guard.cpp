#include "base/read_guard.hpp"

namespace scoria {

ReadGuard::ReadGuard(std::span<const std::byte> /*mapping*/) {}
ReadGuard::~ReadGuard() = default;

bool ReadGuard::has_zeroed() const {
  return false;
}

}  // namespace scoria
