// A template is a program from a downloaded file. These limits bound its stack, time and memory.
#pragma once

#include <cstddef>
#include <utility>

namespace scoria::jinja {

inline constexpr std::size_t kMaxSourceBytes = 1'000'000;
inline constexpr int kMaxNesting = 64;            // of blocks and brackets in the source
inline constexpr int kMaxExpressionHeight = 256;  // `a + b + c` is 3 high
inline constexpr int kMaxRecursion = 512;         // calls, statements and expressions under way at once
inline constexpr int kMaxValueDepth = 256;        // of lists and dicts
inline constexpr std::size_t kMaxTextBytes = 32'000'000;
inline constexpr std::size_t kMaxRangeLength = 100'000;    // as in Jinja's sandbox
inline constexpr std::size_t kMaxArguments = 100'000;      // of one call
inline constexpr std::size_t kMaxHeldBytes = 512'000'000;  // in all values at once
inline constexpr std::size_t kMaxSteps = 50'000'000;       // whatever a budget asks for
inline constexpr std::size_t kBytesPerStep = 32;
inline constexpr std::size_t kEntryBytes = 128;  // about what a dict or a namespace takes for a key

// While one lives, its thread may spend `steps`. A step is a statement, an expression, an item that is visited or
// kBytesPerStep bytes that are scanned or stored. The count belongs to the thread because every primitive, down to
// comparing two values, draws on it.
class StepBudget {
 public:
  explicit StepBudget(std::size_t steps);
  ~StepBudget();
  StepBudget(const StepBudget&) = delete;
  StepBudget& operator=(const StepBudget&) = delete;
};

// These throw a Fault once the budget is spent. Call them before doing the work.
void spend_steps(std::size_t steps);
void spend_bytes(std::size_t bytes);

// Throws a Fault unless the values that were made under this thread's budget leave room for so many more bytes.
void check_room(std::size_t bytes);

// The memory of the value that it is a member of. Steps bound memory too, but a long conversation gets too many for
// that.
class HeldMemory {
 public:
  HeldMemory() = default;
  explicit HeldMemory(std::size_t bytes) { add(bytes); }
  HeldMemory(const HeldMemory& other) : HeldMemory(other.bytes_) {}
  HeldMemory(HeldMemory&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  HeldMemory& operator=(HeldMemory other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~HeldMemory();

  // Throws as check_room() does.
  void add(std::size_t bytes);

 private:
  std::size_t bytes_ = 0;
};

}  // namespace scoria::jinja
