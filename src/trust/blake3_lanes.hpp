// BLAKE3's compression function, over as many messages at once as the processor's vectors have lanes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "trust/blake3.hpp"

namespace scoria::trust {

inline constexpr std::size_t kBlockBytes = 64;

inline constexpr std::array<std::uint32_t, 8> kBlake3Iv{0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                                                        0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};

// Messages of one length that lie end to end.
struct Messages {
  const std::byte* bytes = nullptr;  // zeros fill the last block of a message that is short of one
  std::size_t count = 1;
  std::size_t length = 0;
  std::uint64_t counter = 0;       // of the first
  std::uint64_t counter_step = 0;  // from one to the next
  std::uint32_t flags = 0;         // of every block
  std::uint32_t first_flags = 0;   // of a message's first block besides
  std::uint32_t last_flags = 0;
};

// Writes each message's chaining value. `values` may be where the messages start.
void compress(const Messages& messages, const Digest& key, Digest* values);

}  // namespace scoria::trust
