#include "hub/hub.hpp"

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "hub/damage.hpp"
#include "hub/download.hpp"
#include "hub/retry.hpp"
#include "hub/snapshot.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

class Fetch {
 public:
  // `choose` may be empty.
  Fetch(ModelName name, Parts parts, const Chooser& choose, const ProgressCallback& on_progress)
      : name_(std::move(name)), parts_(parts), choose_(choose), on_progress_(on_progress) {}

  fs::path run() {
    const bool has_label = !name_.quant.empty();
    if (!has_label) name_.quant = chosen_label();
    may_choose_ = !has_label && choose_;
    fs::path model = settings_.offline ? offline() : online();
    // Without a label the choice depends on what the repository, or the cache, happens to hold.
    if (!has_label && !fs::is_directory(model)) log_info("Using {}.", in_quotes(model.filename().string()));
    return model;
  }

 private:
  // The choice is noted after its download, so one that names nothing here is damaged, or its file has been deleted.
  std::string chosen_label() const {
    std::string label = cache_.chosen_label();
    if (label.empty() || cached_model({name_.repository, label}, Parts::whole, cache_)) return label;
    log_warning("`scoria pull` has chosen {} for {}, but the cache has no such file. Pull again to choose anew.",
                in_quotes(label), name_.repository);
    return "";
  }

  fs::path offline() const {
    if (const auto model = cached_model(name_, parts_, cache_)) return *model;
    fail(ErrorKind::not_found, "{} is not in the cache at {}, or only part of it is. Unset HF_HUB_OFFLINE to get it.",
         in_quotes(name_.quant.empty() ? name_.repository : name_.repository + ':' + name_.quant),
         in_quotes(settings_.cache.string()));
  }

  // A model that worked yesterday works today, whatever has become of the network, the token or the repository.
  fs::path online() {
    std::optional<Remote> remote;
    std::vector<std::string> paths;
    for (Retries retries; !remote;) {
      try {
        paths = files_on(remote.emplace(settings_, name_.repository, usual_names(name_)));
      } catch (const Error& error) {
        remote.reset();
        if (const auto model = cached_model(name_, parts_, cache_)) {
          log_warning("Using the cached copy of {}, which may be out of date. {}", name_.repository, error.what());
          return *model;
        }
        const auto* passing = dynamic_cast<const TransientError*>(&error);
        if (passing == nullptr || passing->wait().count() == 0) throw;
        retries.pause_after(*passing);
      }
    }
    if (may_choose_) name_.quant = choose_among(paths, *remote);
    const auto obtain = [&](const std::string& path) { return obtain_from(*remote, path); };
    fs::path model = gather_model(name_, parts_, {cache_.snapshot(remote->commit()), std::move(paths), obtain});
    // Last, so that an interrupted update leaves the older version in use.
    cache_.set_main_commit(remote->commit());
    if (may_choose_) cache_.set_chosen_label(name_.quant);
    return model;
  }

  // Empty if there is nothing to choose from.
  std::string choose_among(std::span<const std::string> paths, Remote& remote) const {
    if (has_safetensors(paths)) return "";
    const std::vector<Quantization> ranked = rank_quantizations(
        paths, [&](const std::string& path) { return remote.find(path).value_or(RemoteFile{}).size; });
    return ranked.empty() ? "" : choose_(ranked);
  }

  std::vector<std::string> files_on(Remote& remote) const {
    if (auto listing = remote.list()) return *std::move(listing);
    std::vector<std::string> paths = usual_names(name_);
    std::erase_if(paths, [&](const auto& path) { return !cache_.has(remote.commit(), path) && !remote.find(path); });
    return paths;
  }

  bool obtain_from(Remote& remote, const std::string& path) const {
    if (!cache_.has(remote.commit(), path)) {
      const std::optional<RemoteFile> file = remote.find(path);
      if (!file) return false;
      store(remote, *file);
    }
    replace_if_damaged(remote, path);
    return true;
  }

  void store(const Remote& remote, const RemoteFile& file) const {
    download(remote, file, cache_, on_progress_);
    cache_.add(remote.commit(), file.path, file.hash);
  }

  void replace_if_damaged(Remote& remote, const std::string& path) const {
    const fs::path entry = cache_.snapshot(remote.commit()) / path;
    const std::optional<RemoteFile> file = is_malformed(entry) ? remote.find(path) : std::nullopt;
    if (!file || has_hash(entry, *file)) return;
    log_warning("The cached copy of {} is damaged, and is downloaded again.", in_quotes(path));
    fs::remove(cache_.blob(file->hash));
    store(remote, *file);
  }

  ModelName name_;
  Parts parts_;
  const Chooser& choose_;
  bool may_choose_ = false;
  const ProgressCallback& on_progress_;
  Settings settings_ = settings_from_environment();
  Cache cache_{settings_.cache, name_.repository};
};

fs::path get(std::string_view name, Parts parts, const Chooser& choose, const ProgressCallback& on_progress) {
  try {
    return Fetch(require_model_name(name), parts, choose, on_progress).run();
  } catch (const fs::filesystem_error& error) {
    fail(ErrorKind::io,
         "Cannot use {}: {}. Set HF_HUB_CACHE to a folder that you can write to, with room for the model.",
         in_quotes(error.path1().string()), error.code().message());
  }
}

}  // namespace

bool is_hub_name(std::string_view argument) {
  const std::optional<ModelName> name = parse_model_name(argument);
  if (std::error_code error; !name || fs::exists(fs::symlink_status(argument, error))) return false;
  const std::string extension = ascii_lowercase(fs::path(name->repository).extension().string());
  const bool names_a_file =
      extension == ".gguf" || extension == ".safetensors" || extension == ".json" || extension == ".bin";
  return !names_a_file || !name->quant.empty();
}

fs::path fetch(std::string_view name, Parts parts, const ProgressCallback& on_progress) {
  return get(name, parts, {}, on_progress);
}

fs::path pull(std::string_view name, const Chooser& choose, const ProgressCallback& on_progress) {
  return get(name, Parts::whole, choose, on_progress);
}

}  // namespace scoria::hub
