// A model's root: one hash of all the bytes that can change an answer. docs/identity.md defines it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "trust/blake3.hpp"

namespace scoria {
class ModelFiles;
}

namespace scoria::trust {

// A file or a tensor.
struct HashedPart {
  std::string name;
  std::uint64_t size = 0;  // in bytes
  Digest hash{};

  bool operator==(const HashedPart&) const = default;
};

// In the order of ModelFiles::contents(). 0 threads means all.
std::vector<HashedPart> hash_files(const ModelFiles& files, int threads = 0);

// For people, given its place among them: a GGUF's files have no names.
std::string file_label(const HashedPart& file, std::size_t index);

// In the order of ModelFiles::read_tensors().
std::vector<HashedPart> hash_tensors(const ModelFiles& files, int threads = 0);

Digest root_of(std::span<const HashedPart> files);

// Of the very bytes that `files` and its copies give to a loader, which may run at the same time.
Digest model_root(const ModelFiles& files, int threads = 0);

}  // namespace scoria::trust
