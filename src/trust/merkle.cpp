#include "trust/merkle.hpp"

#include <algorithm>

#include "base/file_watch.hpp"
#include "base/mapped_file.hpp"
#include "base/math.hpp"
#include "base/thread_pool.hpp"

namespace scoria::trust {
namespace {

constexpr std::size_t kLeafBytes = std::size_t{1} << 20U;
constexpr std::size_t kRunLeaves = 4;  // a release interrupts every core, so one serves several leaves

// Neighbouring leaves, which one thread hashes.
struct Run {
  std::span<const std::byte> bytes;
  std::span<Digest> hashes;
};

void hash_leaves(const Run& run) {
  static const Blake3 kLeaf = Blake3::for_context("scoria 1 model leaf");
  for (std::size_t leaf = 0; leaf < run.hashes.size(); ++leaf) {
    const std::span<const std::byte> rest = run.bytes.subspan(leaf * kLeafBytes);
    run.hashes[leaf] = kLeaf(rest.first(std::min(kLeafBytes, rest.size())));
  }
  release_mapped_pages(run.bytes);
}

// Level by level. An odd one moves up as it is.
Digest join(std::span<Digest> level) {
  static const Blake3 kNode = Blake3::for_context("scoria 1 model node");
  for (; level.size() > 1; level = level.first(ceil_div(level.size(), 2))) {
    for (std::size_t left = 0; left < level.size(); left += 2) {
      level[left / 2] = left + 1 < level.size() ? kNode(std::as_bytes(level.subspan(left, 2))) : level[left];
    }
  }
  return level.front();
}

}  // namespace

std::vector<Digest> tree_hashes(std::span<const std::span<const std::byte>> ranges, int threads) {
  std::vector<std::vector<Digest>> leaves(ranges.size());
  std::vector<Run> runs;
  for (std::size_t range = 0; range < ranges.size(); ++range) {
    leaves[range].resize(std::max<std::size_t>(1, ceil_div(ranges[range].size(), kLeafBytes)));
    for (std::size_t first = 0; first < leaves[range].size(); first += kRunLeaves) {
      const std::span<const std::byte> rest = ranges[range].subspan(first * kLeafBytes);
      runs.push_back({rest.first(std::min(kRunLeaves * kLeafBytes, rest.size())),
                      std::span(leaves[range]).subspan(first, std::min(kRunLeaves, leaves[range].size() - first))});
    }
  }
  const auto useful = std::clamp<std::ptrdiff_t>(std::ssize(runs), 1, threads > 0 ? threads : available_threads());
  ThreadPool(static_cast<int>(useful)).for_each(std::ssize(runs), [&](std::int64_t run) {
    hash_leaves(runs[static_cast<std::size_t>(run)]);
  });

  std::vector<Digest> tops;
  tops.reserve(ranges.size());
  for (std::size_t range = 0; range < ranges.size(); ++range) {
    release_mapped_pages(ranges[range]);  // reading a page also maps its neighbours, which may have been released
    FileWatch(ranges[range]).check();
    tops.push_back(join(leaves[range]));
  }
  return tops;
}

}  // namespace scoria::trust
