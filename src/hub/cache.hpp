// One repository's part of the Hugging Face cache, laid out as huggingface_hub does:
//
//   models--OWNER--NAME/blobs/HASH               a file's contents; one that exists is whole
//                       snapshots/COMMIT/PATH    a relative link to its blob
//                       refs/main                the commit, with no line end
//                       scoria.json              our own: the label that `scoria pull` has chosen
//   .locks/models--OWNER--NAME/HASH.lock         held by whoever downloads that blob
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace scoria::hub {

class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string repository);

  // Whose folder this is, of those in the root.
  static std::optional<std::string> repository_of(const std::filesystem::path& folder);

  std::filesystem::path blob(const std::string& hash) const;
  std::filesystem::path lock_file(const std::string& hash) const;
  std::filesystem::path snapshot(const std::string& commit) const;

  // What the main branch was when last seen, and then its other versions here, the latest first. A model stays in the
  // version that it was downloaded from.
  std::vector<std::string> commits() const;
  void set_main_commit(const std::string& commit) const;

  // The paths that a snapshot holds, which may be only some of the repository's.
  std::vector<std::string> files(const std::string& commit) const;
  std::vector<std::string> files() const;  // of all commits()
  bool has(const std::string& commit, const std::string& path) const;
  void add(const std::string& commit, const std::string& path, const std::string& hash) const;

  // What a name without a label means, or nothing for the usual choice.
  std::string chosen_label() const;
  void set_chosen_label(const std::string& label) const;

  // These return the bytes that they have freed, and throw while a download is under way. The first takes the paths out
  // of every snapshot, along with the blobs that no other path has.
  std::uint64_t remove(std::span<const std::string> paths) const;
  std::uint64_t remove_all() const;

  bool exists() const { return std::filesystem::exists(folder_); }

 private:
  std::optional<std::string> main_commit() const;
  void refuse_during_download() const;

  std::filesystem::path folder_;
};

}  // namespace scoria::hub
