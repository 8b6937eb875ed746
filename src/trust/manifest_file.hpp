// A manifest as it is stored and signed. docs/identity.md defines both.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "trust/identity.hpp"
#include "trust/public_key.hpp"

namespace scoria::trust {

struct Manifest {
  std::string publisher;  // what the signer calls itself, which proves nothing
  PublicKey key;
  Digest root{};
  std::vector<HashedPart> files;
  std::vector<HashedPart> tensors;
};

// Signs with both schemes; `key` must be the manifest's. It replaces an older manifest, and no other file.
void write_manifest(const std::filesystem::path& file, const Manifest& manifest, const DeviceKey& key);

// Throws unless both signatures hold, under the key that the file itself gives.
Manifest read_manifest(const std::filesystem::path& file);

// [{"name", "size", "hash"}]
Json parts_json(const std::vector<HashedPart>& parts);

}  // namespace scoria::trust
