#include "trust/manifest.hpp"

#include <algorithm>
#include <map>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/folder_layout.hpp"
#include "formats/model_files.hpp"
#include "trust/publishers.hpp"
#include "trust/resaved.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;
using Parts = std::vector<HashedPart>;

// A GGUF may name a tensor with any bytes, and JSON takes only UTF-8.
Parts with_json_names(Parts parts) {
  for (HashedPart& part : parts) part.name = Json::parse(json_text(part.name)).get<std::string>();
  return parts;
}

Parts with_labels(Parts files) {
  for (std::size_t index = 0; index < files.size(); ++index) files[index].name = file_label(files[index], index);
  return files;
}

void add_changes(std::string_view kind, const Parts& promised, const Parts& found, std::vector<Change>& changes) {
  std::multimap<std::string_view, const HashedPart*> unmatched;
  for (const HashedPart& part : promised) unmatched.emplace(part.name, &part);
  for (const HashedPart& part : found) {
    const auto [match, end] = unmatched.equal_range(part.name);
    if (match == end) {
      changes.push_back({kind, part.name, "added"});
      continue;
    }
    if (*match->second != part) changes.push_back({kind, part.name, "changed"});
    unmatched.erase(match);
  }
  for (const auto& [name, part] : unmatched) changes.push_back({kind, part->name, "missing"});
}

std::vector<Change> find_changes(const Manifest& manifest, const ModelFiles& files) {
  std::vector<Change> changes;
  add_changes("tensor", manifest.tensors, with_json_names(hash_tensors(files)), changes);
  add_changes("file", with_labels(manifest.files), with_labels(hash_files(files)), changes);
  return changes;
}

std::string in_one_line(const std::vector<Change>& changes) {
  constexpr std::size_t kShown = 3;
  std::string line;
  for (const Change& change : std::span(changes).first(std::min(kShown, changes.size()))) {
    line += fmt::format("{} {} {} {}", line.empty() ? ":" : ",", change.state, change.kind, in_quotes(change.name));
  }
  return changes.size() > kShown ? fmt::format("{} and {} more", line, changes.size() - kShown) : line;
}

// A sentence about the first file that has only been saved anew, if there is one.
std::string note_on_resaving(const Manifest& manifest, const ModelFiles& files, const std::vector<Change>& changes) {
  const std::vector<FileContent> contents = files.contents();
  for (const Change& change : changes) {
    if (change.kind != "file" || change.state != "changed") continue;
    const auto original = std::ranges::find(manifest.files, change.name, &HashedPart::name);
    const auto now = std::ranges::find(contents, change.name, &FileContent::name);
    if (original == manifest.files.end() || now == contents.end()) continue;
    if (!is_resaved({reinterpret_cast<const char*>(now->bytes.data()), now->bytes.size()}, *original)) continue;
    return fmt::format(
        " {} has the signed text, but other bytes: an editor or Git has saved it with other line ends or another "
        "encoding.",
        in_quotes(change.name));
  }
  return "";
}

Manifest read_existing_manifest(const ModelFiles& files, const fs::path& file) {
  if (std::error_code ignored; fs::symlink_status(file, ignored).type() == fs::file_type::not_found) {
    fail(ErrorKind::not_found, "{} is not signed: there is no {}. Get it from the publisher, or run `scoria sign`.",
         files.origin(), quoted_path(file));
  }
  return read_manifest(file);
}

}  // namespace

fs::path default_manifest_file(const ModelFiles& files) {
  return files.gguf() != nullptr ? fs::path(gguf_manifest_name(files.path().string())) : files.path() / kManifestFile;
}

Manifest sign_model(const ModelFiles& files, std::string_view publisher, const DeviceKey& key, const fs::path& output) {
  check_publisher_name(publisher);
  Manifest manifest{.publisher = std::string(publisher), .key = public_key_of(key), .files = hash_files(files)};
  if (with_json_names(manifest.files) != manifest.files) {
    fail(ErrorKind::bad_file, "The name of the weights in {} is not UTF-8. Rename them.", files.origin());
  }
  manifest.root = root_of(manifest.files);
  manifest.tensors = with_json_names(hash_tensors(files));
  write_manifest(output, manifest, key);
  return manifest;
}

Verdict check_manifest(const ModelFiles& files, const Digest& root, const fs::path& manifest_file) {
  Verdict verdict;
  try {
    const Manifest& manifest = verdict.manifest.emplace(read_existing_manifest(files, manifest_file));
    verdict.trusted_as = TrustedPublishers().name_for(manifest.key);
    if (manifest.root != root) {
      verdict.changes = find_changes(manifest, files);
      fail(ErrorKind::bad_file, "{} is not the model that its manifest describes{}.{} Download it again.",
           files.origin(), in_one_line(verdict.changes), note_on_resaving(manifest, files, verdict.changes));
    }
    if (!verdict.trusted_as) {
      fail(ErrorKind::bad_file,
           "{} is signed by the key {}, which is not trusted; it claims to be {}. Get the publisher's `scoria keys "
           "export` by a way that you trust, and run `scoria keys trust NAME FILE`.",
           files.origin(), fingerprint(manifest.key), in_quotes(manifest.publisher));
    }
  } catch (const Error& error) {
    verdict.failure = error.what();
    verdict.is_unreadable = error.kind() == ErrorKind::io;
  }
  return verdict;
}

std::string require_trusted_publisher(const ModelFiles& files, const Digest& root) {
  const Verdict verdict = check_manifest(files, root, default_manifest_file(files));
  if (verdict.failure.empty() && verdict.trusted_as) return *verdict.trusted_as;
  throw Error(verdict.is_unreadable ? ErrorKind::io : ErrorKind::bad_file, verdict.failure);
}

}  // namespace scoria::trust
