#include "base/read_guard.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

namespace scoria {

// A signal's handler can take no lock, so slots form a list that only grows, and are used again.
struct ReadGuard::Slot {
  std::atomic<const std::byte*> begin = nullptr;
  std::atomic<std::size_t> size = 0;  // 0 while it is free
  std::atomic<bool> has_zeroed = false;
  Slot* next = nullptr;
};

namespace {

std::mutex taking_slot;
std::atomic<ReadGuard::Slot*> slots = nullptr;
struct sigaction former_action{};

bool replace_with_zeros(const void* address) {
  for (ReadGuard::Slot* slot = slots; slot != nullptr; slot = slot->next) {
    const std::size_t size = slot->size;
    auto* const begin = const_cast<std::byte*>(slot->begin.load());
    if (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin) >= size) continue;
    slot->has_zeroed = true;
    return mmap(begin, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

// Any other bus error is the business of whoever handled it before.
void on_bus_error(int signal, siginfo_t* info, void* context) {
  const int former_errno = errno;
  const bool is_mended = info->si_code == BUS_ADRERR && replace_with_zeros(info->si_addr);
  errno = former_errno;
  if (is_mended) return;
  if ((former_action.sa_flags & SA_SIGINFO) != 0) return former_action.sa_sigaction(signal, info, context);
  sigaction(signal, &former_action, nullptr);
  std::raise(signal);
}

void catch_bus_errors() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGBUS, &action, &former_action);
}

}  // namespace

ReadGuard::ReadGuard(std::span<const std::byte> mapping) {
  const std::scoped_lock lock(taking_slot);
  if (slots == nullptr) catch_bus_errors();
  for (slot_ = slots; slot_ != nullptr && slot_->size != 0;) slot_ = slot_->next;
  if (slot_ == nullptr) slots = slot_ = new Slot{.next = slots};
  slot_->has_zeroed = false;
  slot_->begin = mapping.data();
  slot_->size = mapping.size();
}

ReadGuard::~ReadGuard() {
  slot_->size = 0;
}

bool ReadGuard::has_zeroed() const {
  return slot_->has_zeroed;
}

}  // namespace scoria
