#include "backends/cpu/eager_device.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "backends/cpu/eager_ops.hpp"
#include "backends/cpu/kernel_choice.hpp"
#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::cpu {
namespace {

// A result gets its memory only when its op runs, and an op lets go of its operands as soon as it has. So however much
// is queued, only the tensors that are still needed take any.
struct Floats final : eager::Memory {
  explicit Floats(std::atomic<std::uint64_t>& device_bytes) : held(device_bytes) {}
  Floats(const Floats&) = delete;
  Floats& operator=(const Floats&) = delete;
  ~Floats() override { held -= values.size() * sizeof(float); }

  void take(std::vector<float> numbers) {
    values = std::move(numbers);
    held += values.size() * sizeof(float);
  }

  std::atomic<std::uint64_t>& held;
  std::vector<float> values;
  std::exception_ptr failure;  // of its op, or of one that it depends on
  std::uint64_t done_at = 0;   // the number of its op, from 1
};

const Floats& floats_of(const eager::Memory& memory) {
  return static_cast<const Floats&>(memory);
}

std::vector<float> allocate(std::int64_t count) {
  try {
    return std::vector<float>(static_cast<std::size_t>(count));
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::out_of_memory, "There is no memory for a tensor of {}. Drop others, or compute it in slices.",
         human_size(count * sizeof(float)));
  }
}

class EagerDevice final : public eager::Device {
 public:
  explicit EagerDevice(int threads) : pool_(threads), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  std::string description() const override { return fmt::format("CPU, {}", kernels_.name); }
  std::uint64_t memory_bytes() const override { return bytes_; }

  std::shared_ptr<eager::Memory> upload(std::vector<float> values) override {
    auto memory = std::make_shared<Floats>(bytes_);
    memory->take(std::move(values));
    return memory;
  }

  std::shared_ptr<eager::Memory> run(const eager::Op& op) override {
    auto result = std::make_shared<Floats>(bytes_);
    const std::scoped_lock lock(mutex_);
    jobs_.push_back({op, result});
    result->done_at = ++queued_;
    changed_.notify_all();
    return result;
  }

  void read(const eager::Memory& memory, std::int64_t offset, std::span<float> out) override {
    const Floats& floats = floats_of(memory);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return done_ >= floats.done_at; });
    lock.unlock();
    if (floats.failure) std::rethrow_exception(floats.failure);
    std::copy_n(floats.values.begin() + offset, out.size(), out.begin());
  }

 private:
  struct Job {
    eager::Op op;
    std::shared_ptr<Floats> result;
  };

  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      execute(job);
      job = {};
      lock.lock();
      ++done_;
      changed_.notify_all();
    }
  }

  void execute(const Job& job) {
    const Floats& a = floats_of(*job.op.a.memory);
    const Floats& b = floats_of(*job.op.b.memory);
    try {
      if (a.failure || b.failure) std::rethrow_exception(a.failure ? a.failure : b.failure);
      job.result->take(allocate(job.op.elements()));
      compute(kernels_, job.op, a.values.data() + job.op.a.offset, b.values.data() + job.op.b.offset,
              job.result->values.data(), pool_);
    } catch (...) {
      job.result->failure = std::current_exception();
    }
  }

  const Kernels& kernels_ = choose_kernels();
  ThreadPool pool_;
  std::atomic<std::uint64_t> bytes_ = 0;

  std::mutex mutex_;  // guards the members below
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;
  std::uint64_t queued_ = 0;
  std::uint64_t done_ = 0;

  std::jthread thread_;
};

}  // namespace

std::unique_ptr<eager::Device> make_eager_device(int threads) {
  return std::make_unique<EagerDevice>(threads);
}

}  // namespace scoria::cpu
