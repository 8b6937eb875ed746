#include "trust/identity.hpp"

#include <fmt/format.h>

#include "formats/model_files.hpp"
#include "trust/encoder.hpp"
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

std::string file_label(const HashedPart& file, std::size_t index) {
  return file.name.empty() ? fmt::format("GGUF part {}", index + 1) : file.name;
}

std::vector<HashedPart> hash_tensors(const ModelFiles& files, int threads) {
  return hash_parts(files.read_tensors(), threads);
}

Digest root_of(std::span<const HashedPart> files) {
  Encoder list;
  for (const HashedPart& file : files) list.add_part(file);
  return Blake3::for_context("scoria 1 model root")(list.bytes);
}

Digest model_root(const ModelFiles& files, int threads) {
  return root_of(hash_files(files, threads));
}

}  // namespace scoria::trust
