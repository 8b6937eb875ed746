// Hashes the beginnings of a file with each set of vector instructions, or times that.
//
//   blake3 FILE LENGTH...   a line for each set and length: its name, the length, and the hash in the three modes
//   blake3 FILE             a line for each set: its name, and the best of five speeds of one thread in GB/s, first
//                           on pages that are mapped already, then as a model's root is computed
#include "trust/blake3.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>

#include "base/mapped_file.hpp"
#include "trust/hex.hpp"
#include "trust/merkle.hpp"

namespace {

using namespace scoria::trust;

double gigabytes_per_second(std::size_t bytes, const std::function<void()>& hash) {
  double best = 0;
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    hash();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(bytes) / time.count());
  }
  return best;
}

void print_speeds(const char* target, std::span<const std::byte> bytes) {
  const double mapped = gigabytes_per_second(bytes.size(), [&] { Blake3()(bytes); });
  scoria::release_mapped_pages(bytes);
  const double as_root = gigabytes_per_second(bytes.size(), [&] { tree_hashes({&bytes, 1}, 1); });
  fmt::println("{} {:.2f} {:.2f}", target, mapped, as_root);
}

}  // namespace

int main(int argc, char** argv) try {
  const scoria::MappedFile file(argc > 1 ? argv[1] : "");
  const Digest key = Blake3()("key");
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    const std::int64_t target = targets & -targets;
    hwy::SetSupportedTargetsForTest(targets);  // the best of them that was compiled runs
    if (argc == 2) print_speeds(hwy::TargetName(target), file.bytes());
    for (int argument = 2; argument < argc; ++argument) {
      const std::span<const std::byte> bytes = file.bytes().first(std::stoul(argv[argument]));
      fmt::println("{} {} {} {} {}", hwy::TargetName(target), bytes.size(), to_hex(Blake3()(bytes)),
                   to_hex(Blake3::keyed(key)(bytes)), to_hex(Blake3::for_context("context")(bytes)));
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
