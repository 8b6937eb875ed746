#include "cli/served_models.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "cli/command_line.hpp"
#include "cli/model_argument.hpp"
#include "cli/settings_file.hpp"
#include "engine/context.hpp"
#include "engine/devices.hpp"
#include "hub/hub.hpp"
#include "hub/store.hpp"
#include "models/checkpoint.hpp"
#include "quantize/source.hpp"
#include "trust/sandbox.hpp"

namespace scoria::cli {
namespace {

namespace fs = std::filesystem;
using server::Listing;

constexpr int kDefaultUnloadSeconds = 600;
constexpr int kLongestQueue = 10'000;  // each waiting request has a thread

// What a model's files say before it is loaded.
struct Preview {
  int usual_context = 0;
  int longest_context = 0;
  int vocabulary = 0;
  bool generates = false;
  bool states_pooling = false;
  bool is_quantizable = false;
};

// Nothing for a model that scoria cannot run; loading it says why.
std::optional<Preview> preview_of(const fs::path& path) {
  try {
    const ModelFiles files(path);
    const Checkpoint checkpoint(files, std::nullopt);
    const ModelConfig& config = checkpoint.config();
    const int longest =
        checkpoint.is_encoder() ? std::min(config.context_length, kMaxStepTokens) : config.context_length;
    return Preview{.usual_context = std::min(choose_context(std::nullopt, config), longest),
                   .longest_context = longest,
                   .vocabulary = config.vocab_size,
                   .generates = checkpoint.generates(),
                   .states_pooling = checkpoint.embedding().has_value(),
                   .is_quantizable = quantize::is_quantizable(files)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The command line's flags were chosen for its first model. Another keeps to its own limits, pooling and quantization,
// and has neither that one's draft model nor its head.
ModelFlags suited_to(const std::optional<Preview>& preview, ModelFlags flags) {
  flags.speculation.draft.reset();
  if (flags.speculation.source == "mtp") flags.speculation.source.reset();
  if (!preview) return flags;
  if (flags.engine.context > preview->longest_context) flags.engine.context = preview->longest_context;
  if (flags.engine.prune > preview->vocabulary) flags.engine.prune = preview->vocabulary;
  if (preview->states_pooling) flags.pooling.reset();
  if (!preview->is_quantizable) flags.engine.quant.reset();
  return flags;
}

bool names_a_file(const std::optional<std::string>& quant, const fs::path& folder = {}) {
  std::error_code ignored;
  return quant && fs::is_regular_file(folder / *quant, ignored);
}

void note_needs(ModelNeeds& needs, const ModelFlags& flags) {
  needs.gpu = needs.gpu || flags.engine.options().backend != EngineOptions::Backend::cpu;
  if (names_a_file(flags.engine.quant)) needs.recipes.push_back(fs::absolute(*flags.engine.quant));
}

void note_needs(ModelNeeds& needs, const fs::path& path, const ModelFlags& flags) {
  needs.models.push_back(path);
  if (const auto& draft = flags.speculation.draft) needs.models.push_back(ModelArgument{*draft}.locate());
  note_needs(needs, flags);
}

bool is_sandboxed() {
  return trust::sandbox_state().summary() != "off";
}

// Nothing below knows of the sandbox, so its part in a failure is told here.
std::unique_ptr<Service> load_service(const fs::path& path, const ServiceOptions& options) {
  const std::optional<std::uint64_t> cap = trust::sandbox_state().memory_cap;
  try {
    return std::make_unique<Service>(path, options);
  } catch (const std::bad_alloc&) {
    if (!cap) throw;
    fail(ErrorKind::out_of_memory,
         "The model does not fit under the cap of {}. Raise --memory-cap, or lower --context.", human_size(*cap));
  } catch (const Error& error) {
    const ErrorKind kind = error.kind();
    if (kind == ErrorKind::out_of_memory && cap) fail(kind, "{} --memory-cap may be the cause.", error.what());
    if (kind == ErrorKind::io && trust::sandbox_state().reads) {
      fail(kind,
           "{} The sandbox hides a file that was replaced after the server started. If so, start it again; "
           "--allow-read and --allow-write let it use others.",
           error.what());
    }
    if (kind != ErrorKind::device || !is_sandboxed()) throw;
    fail(kind, "{} The sandbox may hinder the driver. {}", error.what(), kSandboxRemedy);
  }
}

void warn_if_gpu_is_passed_over(const Service& service, const ServiceOptions& options) {
  if (!is_sandboxed() || service.uses_gpu() || options.engine.backend == EngineOptions::Backend::cpu) return;
  const auto is_gpu = [](const DeviceInfo& device) {
    return device.kind <= DeviceInfo::Kind::integrated && !device.tiers.empty();
  };
  if (std::ranges::none_of(find_gpus().devices, is_gpu)) return;
  log_warning("The GPU is not used. If `scoria run` uses it, the sandbox hinders its driver. {}", kSandboxRemedy);
}

Listing make_listing(std::string name, const fs::path& path, const std::optional<Preview>& preview,
                     const ModelFlags& flags, const std::optional<std::string>& chat_template,
                     int usual_unload_seconds) {
  if (flags.service.queue > kLongestQueue)
    fail(ErrorKind::invalid_argument, "--queue takes a number up to {}.", kLongestQueue);
  ServiceOptions options = flags.service;
  options.engine = flags.engine.options();
  options.engine.chat_template = chat_template;
  flags.speculation.apply_to(options.engine);
  flags.trust.apply_to(options.engine);
  if (flags.pooling) options.pooling = pooling_named(*flags.pooling);
  options.prefix_cache = !flags.no_prefix_cache;
  const auto load = [name, path, options, chat = flags.chat](bool may_shrink) {
    ServiceOptions chosen = options;
    chosen.may_shrink = may_shrink;
    auto service = load_service(path, chosen);
    log_info("Loaded {} on {}.", in_quotes(name), service->device());
    warn_if_gpu_is_passed_over(*service, chosen);
    if (!service->generates()) return service;
    log_info("Its context is {} tokens. Up to {} replies run together, in a cache of {} tokens.", service->context(),
             service->parallel(), service->cache_tokens());
    if (const EngineOptions& engine = chosen.engine;
        engine.deterministic && engine.deterministic_batch == 1 && service->uses_gpu() && service->parallel() > 2) {
      log_info("With more than two clients at once, --deterministic-batch 16 or 32 is much faster.");
    }
    const std::optional<ChatTemplate>& working = service->text().working_template();
    chat.warn_unless_heeded(working && working->has_think_switch());
    return service;
  };
  const std::chrono::seconds idle(flags.unload_after.value_or(usual_unload_seconds));
  return {.name = std::move(name),
          .context = preview ? std::optional(flags.engine.context.value_or(preview->usual_context)) : std::nullopt,
          .generates = preview && preview->generates,
          .load = load,
          .allow_control_tokens = flags.allow_control_tokens,
          .think = flags.chat.think,
          .unload_after = idle.count() == 0 ? std::nullopt : std::optional(idle)};
}

std::string_view repository_of(const hub::StoredModel& model) {
  return std::string_view(model.name).substr(0, model.name.find(':'));
}

// The store holds whatever its other clients have downloaded, speech and vision models too.
auto store_lister(ModelFlags flags) {
  flags.engine.read_files();  // before the sandbox hides them
  return [flags, chat_template = flags.chat.read_template(),
          previews = std::map<fs::path, std::optional<Preview>>()]() mutable {
    std::vector<hub::StoredModel> stored = hub::stored_models();
    for (const hub::StoredModel& model : stored) {
      if (!previews.contains(model.path)) previews[model.path] = preview_of(model.path);
    }
    std::erase_if(stored, [&](const hub::StoredModel& model) { return !previews[model.path]; });

    std::vector<Listing> listings;
    for (const hub::StoredModel& model : stored) {
      const std::optional<Preview>& preview = previews[model.path];
      Listing& listing = listings.emplace_back(make_listing(model.name, model.path, preview, suited_to(preview, flags),
                                                            chat_template, kDefaultUnloadSeconds));
      if (std::ranges::count(stored, repository_of(model), repository_of) == 1)
        listing.aliases.emplace_back(repository_of(model));
    }
    return listings;
  };
}

fs::path locate_from(const fs::path& folder, const std::string& model) {
  const fs::path beside = folder / model;
  return ModelArgument{fs::exists(beside) || !hub::is_hub_name(model) ? beside.string() : model}.locate();
}

// The paths among its own flags count from the file's folder, and those of the command line do not.
Listing listing_of(const Settings::Model& model, const Settings& settings, const ModelFlags& common,
                   ModelNeeds& needs) {
  const fs::path& folder = settings.folder;
  const fs::path path = locate_from(folder, model.model);
  const std::optional<Preview> preview = preview_of(path);
  ModelFlags flags = suited_to(preview, common);
  std::optional<std::string>& template_file = flags.chat.template_file;
  const std::optional<std::string> common_template = std::exchange(template_file, std::nullopt);
  std::optional<std::string>& quant = flags.engine.quant;
  const std::optional<std::string> common_quant = std::exchange(quant, std::nullopt);
  flags.engine.read_files();
  parse_flags(flags.parameters(), model.flags,
              fmt::format("In {}, the flags of {}", settings.origin, in_quotes(model.name)));
  template_file = template_file ? (folder / *template_file).string() : common_template;
  if (std::optional<std::string>& sample = flags.engine.prune_sample_file) sample = (folder / *sample).string();
  if (names_a_file(quant, folder)) quant = (folder / *quant).string();
  if (!quant) quant = common_quant;
  if (std::optional<std::string>& draft = flags.speculation.draft) draft = locate_from(folder, *draft).string();

  note_needs(needs, path, flags);
  Listing listing = make_listing(model.name, path, preview, flags, flags.chat.read_template(), kDefaultUnloadSeconds);
  listing.aliases = model.aliases;
  return listing;
}

}  // namespace

Parameters ModelFlags::parameters() {
  return Parameters{
             {.name = "--parallel",
              .target = &service.parallel,
              .help = "Replies that run together (default: 32, or what fits)",
              .minimum = 1},
             {.name = "--cache-contexts",
              .target = &service.contexts,
              .help = "The cache that they share, in whole contexts (default: 4, or what fits)",
              .minimum = 1},
             {"--queue", &service.queue, "Replies that may wait besides"},
             {"--no-prefix-cache", &no_prefix_cache, "Compute every prompt from its beginning"},
             {"--pooling",
              &pooling,
              "How embeddings are pooled (default: as the model's files say)",
              {"mean", "last", "cls"}},
             {"--allow-control-tokens", &allow_control_tokens, "Let messages spell tokens such as <|im_end|>"},
             {"--unload-after", &unload_after, "Idle seconds; 0 is never (default: never for a MODEL, 600 for others)"},
         } +
         chat.parameters() + engine.parameters() + speculation.parameters() + trust.parameters();
}

Parameters ServedModels::parameters() {
  return Parameters{
             {"MODEL", &arguments,
              "GGUF files, checkpoint folders or owner/repo[:quant] (default: all that are downloaded)"},
             {"--name", &name, "What clients see the first MODEL called (default: its file's or repository's name)"},
             {"--settings", &settings_file, "A JSON file of models, their aliases and flags, and the default"},
             {.name = "--max-loaded",
              .target = &most_loaded,
              .help = "Models in memory at once (default: as many as fit)",
              .minimum = 1},
         } +
         flags.parameters();
}

Gathered ServedModels::gather() const {
  if (name && (arguments.empty() || name->empty()))
    fail(ErrorKind::invalid_argument, "--name needs a MODEL, and a name for it.");
  if (arguments.empty() && (flags.speculation.draft || flags.speculation.source == "mtp"))
    fail(ErrorKind::invalid_argument, "--draft and --speculate mtp are for the first MODEL. Name one.");
  Gathered gathered{
      .catalog = {.most_loaded = most_loaded, .most_waiting = flags.service.queue, .host_memory = memory_for_models()}};
  server::CatalogOptions& catalog = gathered.catalog;
  for (const std::string& argument : arguments) {
    const ModelArgument model{argument};
    const std::string shown = name && catalog.listings.empty() ? *name : model.short_name();
    const fs::path path = model.locate();
    const std::optional<Preview> preview = preview_of(path);
    const ModelFlags own = catalog.listings.empty() ? flags : suited_to(preview, flags);
    note_needs(gathered.needs, path, own);
    Listing& listing =
        catalog.listings.emplace_back(make_listing(shown, path, preview, own, own.chat.read_template(), 0));
    if (const std::string file = fs::path(argument).filename().string();
        fs::is_regular_file(argument) && file != shown) {
      listing.aliases.push_back(file);
    }
    if (!catalog.default_name) catalog.default_name = shown;
  }
  if (settings_file) {
    const Settings settings = read_settings(*settings_file);
    if (settings.default_name) catalog.default_name = settings.default_name;
    for (const Settings::Model& model : settings.models) {
      catalog.listings.push_back(listing_of(model, settings, flags, gathered.needs));
    }
  }
  if (arguments.empty()) {
    catalog.discover = store_lister(flags);
    gathered.needs.store = true;
    note_needs(gathered.needs, flags);
  }
  return gathered;
}

}  // namespace scoria::cli
