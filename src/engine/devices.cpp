#include "engine/devices.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "backends/cpu/cpu_backend.hpp"
#include "base/error.hpp"
#include "base/system.hpp"
#include "engine/verdicts.hpp"
#include "selftest/quick_check.hpp"

namespace scoria {
namespace {

constexpr int kMaxThreads = 1024;
// Kernels for a few tokens other than one cannot take more than that many.
constexpr std::array kDeterministicBatches{1, 16, 32, 64};

#ifdef SCORIA_VULKAN
using vulkan::kernels_fingerprint;
using vulkan::list_devices;
using vulkan::make_backend;
#else
vulkan::DeviceList list_devices() {
  return {.problem = "this scoria was built without Vulkan"};
}

// No choice has a GPU, so these are never reached.
std::uint64_t kernels_fingerprint() {
  return 0;
}

constexpr auto make_backend = [](const vulkan::Options& /*options*/) -> std::unique_ptr<Backend> {
  fail(ErrorKind::unsupported, "This scoria was built without Vulkan. Use --backend cpu.");
};
#endif

std::shared_ptr<Followers>& followers_of_process() {
  static std::shared_ptr<Followers> followers;
  return followers;
}

struct Candidate;
void confirm_int8_cache(Candidate candidate);

// A choice, and all else that opening it takes.
struct Candidate {
  DeviceChoice choice;
  EngineOptions options;
  vulkan::DeviceFaults faults;
  std::vector<Device> further;
  bool is_checked = true;
  bool int8_cache = false;  // whether the self-check and its verdict are those of an int8 cache

  Precision precision() const {
    return options.precision == EngineOptions::Precision::exact ? Precision::exact : Precision::fast;
  }

  vulkan::Options gpu_options(const CacheShape& cache) const {
    return {.device = choice.gpu->index,
            .tier = choice.tier,
            .cache = cache,
            .precision = precision(),
            .threads = options.threads.value_or(0),
            .deterministic = options.deterministic,
            .deterministic_batch = options.deterministic_batch,
            .constant_time = options.constant_time,
            .faults = faults};
  }

  std::unique_ptr<Backend> open_host(const CacheShape& cache) const {
    return cpu::make_backend({.cache = cache,
                              .precision = precision(),
                              .threads = options.threads.value_or(0),
                              .constant_time = options.constant_time});
  }

  std::unique_ptr<Backend> open(const CacheShape& cache) const {
    if (cache.int8 && is_checked) confirm_int8_cache(*this);
    return choice.gpu ? make_backend(gpu_options(cache)) : open_host(cache);
  }

  Device device() const {
    Device device{.open = [self = *this](const CacheShape& cache) { return self.open(cache); },
                  .reason = choice.reason,
                  .is_gpu = choice.gpu.has_value(),
                  .deterministic = options.deterministic,
                  .memory = options.memory,
                  .further = further,
                  .followers = followers_of_process()};
    if (options.cache_type || precision() == Precision::exact) {
      device.int8_cache = options.cache_type == EngineOptions::CacheType::q8;
    }
    if (choice.gpu && !device.followers)
      device.open_host = [self = *this](const CacheShape& cache) { return self.open_host(cache); };
    return device;
  }

  VerdictFile verdict_file() const {
    std::string kernels(precision() == Precision::exact ? "exact" : name_of(tier_in_use(choice, options)));
    if (options.constant_time) kernels += "-constant-time";
    if (int8_cache) kernels += "-int8-cache";
    return {*choice.gpu, kernels, kernels_fingerprint()};
  }

  // A software driver is for tests, and would take half a minute over the check.
  std::optional<Verdict> known_verdict() const {
    const bool exempt = !choice.gpu || (choice.gpu->kind == DeviceInfo::Kind::software && !faults.lowest_wrong_tier);
    return exempt ? Verdict{.passed = true} : verdict_file().read();
  }
};

// Only what the arithmetic shows is stored: a driver's error may pass, and a lack of memory says nothing.
Verdict check(const Candidate& candidate) {
  try {
    vulkan::Options options = candidate.gpu_options(selftest::kCache);
    options.cache.int8 = candidate.int8_cache;
    options.stores_pipelines = false;  // the file is for the model's
    options.deterministic = false;     // one verdict serves both modes
    const Tier tier = tier_in_use(candidate.choice, candidate.options);
    const auto run = candidate.int8_cache ? selftest::quick_check_int8_cache : selftest::quick_check;
    const selftest::Result result =
        run(*make_backend(options), selftest::arithmetic_of(tier, options.precision), selftest::KernelNames::unwanted);
    Verdict verdict{.passed = result.passed(), .fault = result.passed() ? "" : result.detail};
    candidate.verdict_file().write(verdict);
    return verdict;
  } catch (const Error& error) {
    return {.passed = error.kind() == ErrorKind::out_of_memory, .fault = error.what()};
  }
}

Verdict verdict_on(const Candidate& candidate) {
  const std::optional<Verdict> known = candidate.known_verdict();
  return known ? *known : check(candidate);
}

// Few runs have one, and only the memory plan tells which, so it is checked when a back end is to get it.
void confirm_int8_cache(Candidate candidate) {
  candidate.int8_cache = true;
  const Verdict verdict = verdict_on(candidate);
  if (verdict.passed) return;
  fail(ErrorKind::device, "The int8 cache fails its self-check on {} ({}). Update the driver, or use --kv f16.",
       candidate.choice.gpu->name, verdict.fault);
}

// Null if the candidate itself passes.
std::shared_ptr<const Device> find_replacement(Candidate candidate) {
  for (bool first = true;; first = false) {
    const Verdict verdict = verdict_on(candidate);
    if (verdict.passed) return first ? nullptr : std::make_shared<const Device>(candidate.device());
    candidate.choice = step_down(candidate.choice, candidate.options, verdict.fault);
  }
}

}  // namespace

DeviceChoice first_choice(const EngineOptions& options) {
  if (options.threads && (*options.threads < 1 || *options.threads > kMaxThreads)) {
    fail(ErrorKind::invalid_argument, "The number of threads must be from 1 to {}, not {}.", kMaxThreads,
         *options.threads);
  }
  if (std::ranges::find(kDeterministicBatches, options.deterministic_batch) == kDeterministicBatches.end()) {
    fail(ErrorKind::invalid_argument, "--deterministic-batch takes one of {}, not {}.",
         fmt::join(kDeterministicBatches, ", "), options.deterministic_batch);
  }
  if (options.cache_type && options.precision == EngineOptions::Precision::exact) {
    fail(ErrorKind::invalid_argument, "--precision exact keeps keys and values in f32. Drop it, or --kv.");
  }
  if (!options.further_devices.empty() && !options.device) {
    fail(ErrorKind::invalid_argument, "Further devices need a first one. Set `device` too.");
  }
  // A run on the CPU must not depend on the health of a GPU driver, so it loads none.
  const bool cpu_only = options.backend == EngineOptions::Backend::cpu;
  return choose_device(cpu_only ? vulkan::DeviceList{} : find_gpus(), options);
}

vulkan::DeviceList find_gpus() {
  return list_devices();
}

void lead(std::shared_ptr<Followers> followers) {
  followers_of_process() = std::move(followers);
}

std::uint64_t Device::available(std::uint64_t reported) const {
  return std::min(is_gpu ? reported : memory_for_models(), memory.value_or(UINT64_MAX));
}

void Device::set_aside(std::uint64_t bytes) {
  if (memory) *memory -= std::min(*memory, bytes);
}

const Device& Device::confirmed() const {
  return replacement.valid() && replacement.get() != nullptr ? *replacement.get() : *this;
}

Device select_device(const EngineOptions& options, const vulkan::DeviceFaults& faults) {
  Candidate candidate{.choice = first_choice(options), .options = options, .faults = faults};
  for (const int index : options.further_devices) {
    EngineOptions own = options;
    own.device = index;
    own.further_devices = {};
    candidate.further.push_back(select_device(own, faults).confirmed());
  }
  while (const std::optional<Verdict> known = candidate.known_verdict()) {
    if (known->passed) return candidate.device();
    candidate.choice = step_down(candidate.choice, options, known->fault);
  }
  Device device = candidate.device();
  device.replacement = std::async(find_replacement, candidate);
  return device;
}

Device select_unchecked_device(const EngineOptions& options) {
  return Candidate{.choice = first_choice(options), .options = options, .is_checked = false}.device();
}

}  // namespace scoria
