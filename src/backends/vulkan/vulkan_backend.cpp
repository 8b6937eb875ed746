#include "backends/vulkan/vulkan_backend.hpp"

#include <algorithm>
#include <bit>

#include "backends/vulkan/preparation.hpp"
#include "backends/vulkan/program.hpp"
#include "backends/vulkan/spirv.hpp"
#include "backends/vulkan/tuner.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

class VulkanBackend final : public Backend {
 public:
  explicit VulkanBackend(const Options& options) : context_(options) {}

  std::string description() const override {
    return fmt::format("{}, {} tier", context_.device.caps().info.name, name_of(context_.device.tier()));
  }

  // The default tiles follow from the number of cores, which cards of one name need not share.
  Platform platform() const override {
    const Capabilities& caps = context_.device.caps();
    return {.device = caps.info.name + (caps.reports_cores ? fmt::format(", {} cores", caps.cores) : ""),
            .driver = caps.info.driver,
            .tier = std::string(name_of(context_.device.tier())),
            .tuning = context_.tuning.fingerprint(),
            .cache_type = std::string(name_of(cache_type_for(context_.precision, context_.cache)))};
  }

  Footprint measure(std::span<const Plan> plans, const CacheShape& cache) override {
    return guarded([&] { return vulkan::measure(context_, plans, cache); });
  }

  void prepare(std::span<const Plan> soon, std::span<const Plan> later) override {
    guarded([&] { vulkan::prepare(context_, soon, later); });
  }

  std::unique_ptr<Program> compile(const Plan& plan) override {
    return guarded([&] { return make_program(context_, plan); });
  }

  std::vector<TunedKernel> tune(const Plan& plan, const Step& step, double seconds) override {
    return guarded([&] { return vulkan::tune(context_, plan, step, seconds); });
  }

  // One step runs and one waits, whatever the host does meanwhile; the third covers a late wake-up. Each more would be
  // wasted at the end of a reply.
  int queue_depth() const override { return 3; }

  // As on an H100. A card with less bandwidth for its arithmetic pays less.
  double relative_cost(int tokens) const override {
    if (context_.deterministic) {
      const int batch = context_.deterministic_batch;
      return batch > 1 ? ceil_div(tokens, batch) : 0.53 + 0.47 * tokens;
    }
    const int most_matvec_tokens = context_.tuning.most_matvec_tokens(context_.device.tier());
    const auto bucket = static_cast<double>(std::bit_ceil(static_cast<unsigned>(tokens)));
    if (tokens == 1) return 1;
    if (tokens <= most_matvec_tokens) return 1.1 + 0.15 * bucket;
    if (most_matvec_tokens == 1 && tokens <= kMaxReplySpan) return std::max(1.22, 1 + 0.035 * bucket);  // in registers
    return context_.device.tier() >= Tier::coopmat ? 1.53 + 0.012 * bucket : 3.5 + 0.07 * bucket;
  }

  std::span<const TokenId> wait(Ticket ticket) override {
    return guarded([&] { return context_.steps.wait(ticket); });
  }

  MemoryUse memory_use() const override {
    MemoryUse use{.weights = context_.resident.weight_bytes(), .cache = context_.resident.cache_bytes()};
    use.working = context_.device.allocated_bytes() - use.weights - use.cache;
    return use;
  }

 private:
  Context context_;
};

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  try {
    const std::shared_ptr<const Instance> instance = Instance::shared();
    for (const vk::raii::PhysicalDevice& device : instance->devices()) {
      list.devices.push_back(probe(device, static_cast<int>(list.devices.size()), instance->api_version()).info);
    }
    if (list.devices.empty()) list.problem = "the Vulkan drivers found no GPU";
  } catch (const Error& error) {
    list.problem = error.what();
  } catch (const vk::SystemError& error) {
    list.problem = fmt::format("the Vulkan drivers found no GPU ({})", error.what());
  }
  return list;
}

std::uint64_t kernels_fingerprint() {
  std::uint64_t fingerprint = 0;
  for (const Spirv& spirv : embedded_spirv()) {
    const std::string_view code(reinterpret_cast<const char*>(spirv.words.data()), spirv.words.size_bytes());
    fingerprint = 31 * fingerprint + std::hash<std::string_view>{}(code);
  }
  return fingerprint;
}

std::unique_ptr<Backend> make_backend(const Options& options) {
  return guarded([&] { return std::make_unique<VulkanBackend>(options); });
}

}  // namespace scoria::vulkan
