#include "engine/fitter.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "base/system.hpp"
#include "engine/context.hpp"
#include "engine/load.hpp"
#include "engine/ranks/followers.hpp"

namespace scoria {
namespace {

// Chunks shrink to this for a device's limits on a buffer.
constexpr int kFewestStepTokens = 8;

bool is_same(const CacheShape& a, const CacheShape& b) {
  return a.pages.whole == b.pages.whole && a.pages.window == b.pages.window && a.sequences == b.sequences &&
         a.states == b.states && a.int8 == b.int8;
}

Assignment assignment_of(const Fit& fit, const LoadOptions& options) {
  const StepPlanner& planner = fit.planner;
  return {planner.model.context(),
          options.suppressed_tokens,
          planner.placement.cuts,
          planner.logits,
          planner.by_role,
          fit.cache,
          fit.largest};
}

}  // namespace

// The plans of one checkpoint.
class Fitter::Search {
 public:
  Search(Fitter& fitter, const Checkpoint& checkpoint)
      : fitter_(fitter),
        device_(fitter.device_),
        options_(fitter.purpose_.options),
        checkpoint_(checkpoint),
        // The CPU has one arithmetic for all tokens, but another rank may have a GPU.
        by_role_(device_.deterministic && (device_.is_gpu || device_.followers)),
        wanted_{.context = choose_context(fitter.purpose_.context, checkpoint.config()),
                .step_tokens = chunk_for(choose_step_tokens(options_.step_tokens, device_.is_gpu)),
                .sequences = options_.sequences.value,
                .contexts = options_.contexts.value,
                .int8_cache = device_.int8_cache.value_or(false) ? 1 : 0},
        start_(within_limits(wanted_)) {}

  const Sizes& start() const { return start_; }

  Ladder ladder(Concessions most) {
    Purpose purpose = fitter_.purpose_;
    purpose.options.concessions = std::min(most, options_.concessions);
    return ladder_for(model(start_.context), start_, purpose,
                      {.has_host = device_.open_host != nullptr, .may_round_cache = !device_.int8_cache});
  }

  const Fit& plan(const Sizes& sizes) {
    if (const auto known = plans_.find(sizes); known != plans_.end()) return known->second;
    return plans_.emplace(sizes, options_.placement ? measure(sizes, *options_.placement) : balance(sizes))
        .first->second;
  }

  [[noreturn]] void refuse(Sizes sizes) {
    const auto& [backend, footprint, is_limited] = *plan(sizes).first_misfit();
    std::string cause = footprint.obstacle;
    if (footprint.total() > footprint.available) {
      cause = fmt::format("{} has {} {}, but the model needs {}: {} of weights, {} of cache and {} of working memory.",
                          backend, human_size(footprint.available),
                          footprint.available == device_.memory ? "by --memory" : "free", human_size(footprint.total()),
                          human_size(footprint.weights), human_size(footprint.cache), human_size(footprint.working));
    }
    const auto page_counts = std::views::iota(1, ceil_div(sizes.context, kPageTokens) + 1);
    const int too_many =
        options_.concessions == Concessions::none ? 1 : *std::ranges::partition_point(page_counts, [&](int pages) {
          Sizes shorter = sizes;
          shorter.context = std::min(pages * kPageTokens, sizes.context);
          return plan(shorter).fits();
        });
    if (too_many > 1)
      fail(ErrorKind::out_of_memory, "{} Use --context {} or less.", cause, (too_many - 1) * kPageTokens);
    fail(ErrorKind::out_of_memory, "{} No context fits. Use a smaller model or quantization{}.", cause,
         device_.is_gpu ? ", or --backend cpu" : "");
  }

 private:
  int chunk_for(int tokens) const { return CacheLayout{.by_role = by_role_}.chunk_for(tokens); }

  const Model& model(int context) {
    if (fitter_.purpose_.logits != Logits::none && !checkpoint_.generates()) refuse_generation();
    return models_.try_emplace(context, checkpoint_, context, options_.suppressed_tokens, options_.draft_head)
        .first->second;
  }

  // A back end refuses to measure a step whose values are too large for its buffers.
  Sizes within_limits(Sizes sizes) {
    for (;; sizes.step_tokens /= 2) {
      try {
        plan(sizes);
        return sizes;
      } catch (const Error& error) {
        const bool can_shrink = !options_.step_tokens && sizes.step_tokens > chunk_for(kFewestStepTokens);
        if (error.kind() != ErrorKind::out_of_memory || !device_.is_gpu || !can_shrink) throw;
      }
    }
  }

  Fit measure(const Sizes& sizes, const Placement& placement) {
    Logits logits = fitter_.purpose_.logits;
    // Logits that nobody reads let the head be fused otherwise.
    if (device_.deterministic && logits == Logits::sampled_only) logits = Logits::readable;
    Fit fit{.wanted = wanted_, .sizes = sizes, .planner = {model(sizes.context), placement, logits, by_role_}};
    check_placement(placement, fit.planner.model);
    fit.layout = cache_layout_of(fit.planner.model);
    fit.layout.step_tokens = sizes.step_tokens;
    fit.layout.by_role = by_role_;
    fit.layout.snapshots_whole_prompts = options_.snapshots_whole_prompts;
    if (device_.followers) fit.layout.lanes = device_.followers->lanes();
    fit.cache = cache_for(fit.layout, sizes, options_.batches);
    fit.largest = largest_shapes(fit.layout, fit.cache.sequences, fitter_.purpose_.logits);
    if (options_.checks_drafts) fit.largest.push_back(checking_shape(fit.layout, fit.cache.sequences));

    const std::vector<std::vector<Plan>> plans = fit.planner.plans_to_measure(fit.largest);
    for (int site = 0; site < (device_.followers ? 1 : placement.sites()); ++site) {
      Backend& backend = fitter_.backend(site, fit.cache);
      Fit::Share share{backend.description(), backend.measure(plans[site], fit.cache), site < placement.devices()};
      std::uint64_t& available = share.footprint.available;
      available = share.is_limited ? device_.available(available) : memory_for_models();
      if (device_.memory && share.is_limited && options_.has_its_memory) available = *device_.memory;
      fit.shares.push_back(std::move(share));
    }
    if (device_.followers) device_.followers->measure(assignment_of(fit, options_), fit.shares);
    return fit;
  }

  // Cuts the layers evenly among the devices, and then moves the cuts for as long as the tightest device gains.
  Fit balance(const Sizes& sizes) {
    Placement placement{.host_layers = sizes.host_layers,
                        .host_experts = sizes.host_experts,
                        .host_embedding = sizes.host_embedding > 0};
    const std::vector<int>& possible = model(sizes.context).cuts();
    const int devices = 1 + (device_.followers ? device_.followers->count() : static_cast<int>(device_.further.size()));
    for (int next = 1; next < devices; ++next) {
      const int even = sizes.host_layers + (possible.back() - sizes.host_layers) * next / devices;
      placement.cuts.push_back(*std::ranges::lower_bound(possible, even));
    }
    std::optional<Fit> best = measure(sizes, placement);
    while (devices > 1 && !best->fits() && best->spare_bytes() >= 0) {
      std::optional<Fit> better = shifted(*best);
      if (!better) break;
      best.emplace(*std::move(better));
    }
    return *std::move(best);
  }

  // With layers moved from the tightest device towards the roomiest, if that helps.
  std::optional<Fit> shifted(const Fit& fit) {
    Placement placement = fit.planner.placement;
    const auto limited = [&](const Fit& one) { return std::span(one.shares).first(placement.cuts.size() + 1); };
    const auto least_spare = [&](const Fit& one) {
      return std::ranges::min(limited(one), {}, &Fit::Share::spare_bytes).spare_bytes();
    };
    const auto [tight, roomy] = std::ranges::minmax_element(limited(fit), {}, &Fit::Share::spare_bytes);
    const std::vector<int>& possible = fit.planner.model.cuts();
    const auto first = limited(fit).begin();
    for (auto cut = std::min(tight, roomy) - first; cut < std::max(tight, roomy) - first; ++cut) {
      int& layer = placement.cuts[static_cast<std::size_t>(cut)];
      if (layer == (tight < roomy ? placement.host_layers : possible.back())) return std::nullopt;
      layer = *(std::ranges::lower_bound(possible, layer) + (tight < roomy ? -1 : 1));
    }
    if (!std::ranges::is_sorted(placement.cuts)) return std::nullopt;
    Fit moved = measure(fit.sizes, placement);
    return least_spare(moved) > least_spare(fit) ? std::optional(std::move(moved)) : std::nullopt;
  }

  Fitter& fitter_;
  const Device& device_;
  const LoadOptions& options_;
  const Checkpoint& checkpoint_;
  std::map<int, Model> models_;  // by context
  std::map<Sizes, Fit> plans_;
  bool by_role_;
  Sizes wanted_;
  Sizes start_;  // as much of that as the devices' limits allow
};

Fitter::Fitter(const Device& device, Purpose purpose) : device_(device), purpose_(std::move(purpose)) {
  if (device.followers && purpose_.logits == Logits::none) {
    fail(ErrorKind::unsupported, "Ranks generate text, and make no embeddings. Serve this model without mpirun.");
  }
  if (const auto& fixed = purpose_.options.placement;
      fixed && (fixed->cuts.size() != device.further.size() || (fixed->uses_host() && !device.open_host))) {
    fail(ErrorKind::invalid_argument, "The model cannot be split like that over these devices. Name {} GPUs.",
         fixed->devices());
  }
}

Fit Fitter::fit(const Checkpoint& checkpoint) {
  Search search(*this, checkpoint);
  const Ladder ladder = search.ladder(Concessions::cpu);
  const auto fits = [&](const Sizes& sizes) { return search.plan(sizes).fits(); };
  if (const std::optional<Sizes> sizes = least_conceded(search.start(), ladder, fits)) return search.plan(*sizes);
  // The system can page a mapped file in and out, so only the user's own limit is a reason to refuse.
  if (device_.is_gpu || device_.memory || purpose_.options.concessions == Concessions::none) {
    search.refuse(smallest(search.start(), ladder));
  }
  return search.plan(smallest(search.start(), search.ladder(Concessions::slight)));
}

Fit Fitter::tightest(const Checkpoint& checkpoint, Concessions most) {
  Search search(*this, checkpoint);
  return search.plan(smallest(search.start(), search.ladder(most)));
}

Runner Fitter::load(const Fit& fit) && {
  std::vector<Site> sites;
  for (int site = 0; site < (device_.followers ? 1 : fit.planner.placement.sites()); ++site) {
    const auto reopen = [open = opener_of(site), cache = fit.cache] { return open(cache); };
    Opened& opened = opened_.at(site);
    if (!is_same(opened.cache, fit.cache)) opened.backend.reset();
    sites.push_back({opened.backend ? std::move(opened.backend) : reopen(), reopen});
  }
  opened_.clear();
  sites.resize(static_cast<std::size_t>(fit.planner.placement.sites()));
  if (device_.followers) device_.followers->assign(assignment_of(fit, purpose_.options));
  return {fit.planner, std::move(sites), fit.largest, device_.followers};
}

// Any cache will do for measuring. That of the first plan is most likely the last one's, too.
Backend& Fitter::backend(int site, const CacheShape& cache) {
  Opened& opened = opened_[site];
  if (!opened.backend) opened = {opener_of(site)(cache), cache};
  return *opened.backend;
}

const Device::Opener& Fitter::opener_of(int site) const {
  const auto index = static_cast<std::size_t>(site);
  if (index > device_.further.size()) return device_.open_host;
  return index == 0 ? device_.open : device_.further[index - 1].open;
}

}  // namespace scoria
