#include "backends/vulkan/eager_device.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "backends/vulkan/eager_queue.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

using eager::Function;

constexpr std::int64_t kThreads = 256;
constexpr std::int64_t kProductTile = 64;  // GLSL twin: eager_product.comp
constexpr double kWorkPerElement = 100;    // of a kernel that memory holds up, in flops

using Words = std::array<std::uint32_t, eager::kAxes>;

// GLSL twin: eager.glsl.
struct Arguments {
  Words shape;
  Words a_strides;
  Words b_strides;
  std::uint32_t a_offset;
  std::uint32_t b_offset;
  std::uint32_t function;
  std::uint32_t activation;
  std::uint32_t depth;
  float number;
  std::uint32_t causal;
};

Arguments arguments_of(const eager::Op& op) {
  const auto word = [](auto number) { return static_cast<std::uint32_t>(number); };
  const auto words = [&](const eager::Extents& all) {
    return Words{word(all[0]), word(all[1]), word(all[2]), word(all[3])};
  };
  return {.shape = words(op.shape),
          .a_strides = words(op.a.strides),
          .b_strides = words(op.b.strides),
          .a_offset = word(op.a.offset),
          .b_offset = word(op.b.offset),
          .function = word(op.function),
          .activation = word(op.activation),
          .depth = word(op.depth),
          .number = op.number,
          .causal = word(op.causal)};
}

struct Grid {
  std::string_view shader;
  std::int64_t workgroups;
  double work_of_each;
};

Grid grid_of(const eager::Op& op) {
  if (op.function == Function::product) {
    return {"eager_product",
            op.shape[0] * op.shape[1] * ceil_div(op.shape[2], kProductTile) * ceil_div(op.shape[3], kProductTile),
            2.0 * kProductTile * kProductTile * static_cast<double>(op.depth)};
  }
  if (op.function < Function::softmax)
    return {"eager_map", ceil_div(op.elements(), kThreads), kWorkPerElement * kThreads};
  return {"eager_rows", op.rows(), kWorkPerElement * static_cast<double>(std::max(op.shape[3], kThreads))};
}

struct Floats final : eager::Memory {
  Floats(EagerQueue& owner, std::int64_t count) : queue(owner), buffer(owner.take(count * sizeof(float))) {}
  Floats(const Floats&) = delete;
  Floats& operator=(const Floats&) = delete;
  ~Floats() override { queue.give_back(std::move(buffer)); }

  EagerQueue& queue;
  Buffer buffer;
};

const Buffer& buffer_of(const eager::Memory& memory) {
  return static_cast<const Floats&>(memory).buffer;
}

class EagerDevice final : public eager::Device {
 public:
  explicit EagerDevice(const Options& options) : device_(options), pipelines_(device_, 1, false), queue_(device_) {
    pipelines_.prepare(
        std::array{Launch("eager_map", kThreads), Launch("eager_rows", kThreads), Launch("eager_product", kThreads)});
  }

  std::string description() const override { return device_.caps().info.name; }
  std::uint64_t memory_bytes() const override { return queue_.held_bytes(); }

  std::shared_ptr<eager::Memory> upload(std::vector<float> values) override {
    return unless_failed([&] {
      auto result = std::make_shared<Floats>(queue_, std::ssize(values));
      queue_.write(result->buffer, std::as_bytes(std::span(values)));
      return result;
    });
  }

  std::shared_ptr<eager::Memory> run(const eager::Op& op) override {
    return unless_failed([&] {
      auto result = std::make_shared<Floats>(queue_, op.elements());
      dispatch(op, result->buffer);
      return result;
    });
  }

  void read(const eager::Memory& memory, std::int64_t offset, std::span<float> out) override {
    unless_failed([&] {
      queue_.read(buffer_of(memory).range(offset * sizeof(float), out.size_bytes()), std::as_writable_bytes(out));
    });
  }

 private:
  // After an error of the driver's, nobody knows which ops have run.
  template <typename Action>
  std::invoke_result_t<Action> unless_failed(const Action& action) {
    return guarded([&] {
      if (failure_) std::rethrow_exception(failure_);
      try {
        return action();
      } catch (const vk::SystemError&) {
        failure_ = std::current_exception();
        throw;
      }
    });
  }

  // In pieces that neither pass the device's limit on a grid nor wake its watchdog.
  void dispatch(const eager::Op& op, const Buffer& out) {
    const Grid grid = grid_of(op);
    const std::array arguments{arguments_of(op)};
    Launch launch(grid.shader, kThreads);
    launch.bind("A", buffer_of(*op.a.memory).range());
    launch.bind("B", buffer_of(*op.b.memory).range());
    launch.bind("Out", out.range());
    const auto most = static_cast<std::int64_t>(
        std::clamp<double>(EagerQueue::kSubmissionWork / grid.work_of_each, 1, device_.caps().max_workgroups));
    for (std::int64_t first = 0; first < grid.workgroups; first += most) {
      launch.push.first_workgroup[0] = static_cast<std::uint32_t>(first);
      launch.set_grid(std::min(most, grid.workgroups - first));
      queue_.dispatch(pipelines_, launch, std::as_bytes(std::span(arguments)), launch.grid[0] * grid.work_of_each);
    }
  }

  vulkan::Device device_;
  Pipelines pipelines_;
  EagerQueue queue_;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<eager::Device> make_eager_device(Options options) {
  options.precision = Precision::exact;  // which asks the device for no optional feature
  return guarded([&] { return std::make_unique<EagerDevice>(options); });
}

}  // namespace scoria::vulkan
