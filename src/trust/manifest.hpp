// Signing a model, and holding one against its manifest.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trust/manifest_file.hpp"

namespace scoria::trust {

// Beside the GGUF file (its first part, and the link if it is one), or in the folder.
std::filesystem::path default_manifest_file(const ModelFiles& files);

// Writes the manifest, and returns it.
Manifest sign_model(const ModelFiles& files, std::string_view publisher, const DeviceKey& key,
                    const std::filesystem::path& output);

struct Change {
  std::string_view kind;   // "tensor" or "file"
  std::string name;        // a GGUF's files are "GGUF part 1" and so on
  std::string_view state;  // "changed", "added" or "missing"
};

struct Verdict {
  std::optional<Manifest> manifest;       // only if both signatures hold
  std::optional<std::string> trusted_as;  // the user's own name for its key
  std::vector<Change> changes;            // tensors first
  std::string failure;                    // empty if a trusted key has signed this very model
  bool is_unreadable = false;             // the failure is a file that cannot be read
};

// `root` is that of `files`. They are read again only if it is not the manifest's, to find what differs.
Verdict check_manifest(const ModelFiles& files, const Digest& root, const std::filesystem::path& manifest_file);

// The user's name for the key that has signed the model's default manifest. Throws on any failure.
std::string require_trusted_publisher(const ModelFiles& files, const Digest& root);

}  // namespace scoria::trust
