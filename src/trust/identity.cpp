#include "trust/identity.hpp"

#include "formats/model_files.hpp"
#include "trust/hex.hpp"
#include "trust/merkle.hpp"

namespace scoria::trust {
namespace {

template <typename Part>
std::vector<HashedPart> hash_parts(const std::vector<Part>& parts, int threads) {
  std::vector<std::span<const std::byte>> ranges;
  ranges.reserve(parts.size());
  for (const Part& part : parts) ranges.push_back(part.bytes);
  std::vector<HashedPart> hashed;
  hashed.reserve(parts.size());
  for (const Digest& hash : tree_hashes(ranges, threads)) {
    const Part& part = parts[hashed.size()];
    hashed.push_back({part.name, part.bytes.size(), hash});
  }
  return hashed;
}

}  // namespace

std::vector<HashedPart> hash_files(const ModelFiles& files, int threads) {
  return hash_parts(files.contents(), threads);
}

std::vector<HashedPart> hash_tensors(const ModelFiles& files, int threads) {
  return hash_parts(files.read_tensors(), threads);
}

Digest root_of(std::span<const HashedPart> files) {
  Bytes list;
  const auto append = [&](auto values) {
    for (const std::byte byte : std::as_bytes(values)) list.push_back(byte);
  };
  for (const HashedPart& file : files) {
    const std::uint64_t name_size = file.name.size();
    append(std::span(&name_size, 1));
    append(std::span(file.name));
    append(std::span(&file.size, 1));
    append(std::span(file.hash));
  }
  return Blake3::for_context("scoria 1 model root")(list);
}

Digest model_root(const ModelFiles& files, int threads) {
  return root_of(hash_files(files, threads));
}

}  // namespace scoria::trust
