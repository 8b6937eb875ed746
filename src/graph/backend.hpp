// What the engine needs from a device. Nothing here is thread-safe.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/plan.hpp"
#include "graph/step.hpp"

namespace scoria {

enum class Precision : std::uint8_t {
  fast,   // operands and the cache may be int8 or f16; sums cannot overflow
  exact,  // f32 throughout
};

struct CacheShape {
  PerPool<int> pages;
  int sequences = 1;
  int states = 0;     // slots of recurrent state
  bool int8 = false;  // keys and values are int8 with scales; only with Precision::fast
};

struct Footprint;  // footprint.hpp

// What decides the bits of a back end's results, besides the model and the precision.
struct Platform {
  std::string device;
  std::string driver;      // name and version; empty for the CPU
  std::string tier;        // the set of kernels
  std::string tuning;      // "default", or a fingerprint of the tuned tiles
  std::string cache_type;  // of keys and values: "q8", "f16" or "f32"
};

// Counts the steps submitted to a back end, from 1. Steps run and finish in this order.
using Ticket = std::uint64_t;

struct KernelTime {
  std::string name;  // kernel, weight type and shape
  int calls = 0;
  double seconds = 0;
  std::uint64_t bytes = 0;  // of weights and cache read, in all calls
  std::uint64_t flops = 0;
};

// What tuning found for one kernel and shape. Times are of all its calls in a step.
struct TunedKernel {
  std::string name;
  std::string tile;  // the winner
  int tried = 0;     // of `candidates`, before time ran out
  int candidates = 0;
  double default_seconds = 0;
  double best_seconds = 0;
};

struct RowRange {
  std::size_t begin = 0;
  std::size_t end = SIZE_MAX;

  RowRange within(std::size_t rows) const { return {std::min({begin, end, rows}), std::min(end, rows)}; }
  std::size_t size() const { return end - begin; }
};

// A plan, ready to be run any number of times. It must not outlive its back end.
class Program {
 public:
  virtual ~Program() = default;

  // Queues a step, and may return before it has run. `input` feeds the plan's op::Input: [tokens, cols].
  // Throws if the step does not fit the plan's shape or the cache.
  virtual Ticket submit(const Step& step, std::span<const float> input) = 0;

  // Waits, then returns one of Plan::results, [rows of the step, cols]. The back end's latest step must be this
  // program's: programs may share their working memory.
  std::vector<float> read(ValueId result) { return read_rows(result, {}); }
  virtual std::vector<float> read_rows(ValueId result, RowRange rows) = 0;

  // Runs a step with every kernel timed apart, and waits.
  virtual std::vector<KernelTime> profile(const Step& step, std::span<const float> input) = 0;
};

// Owns a device's copy of the weights, its KV cache and its recurrent state. All are made when a plan first names them,
// and are shared by all later programs.
class Backend {
 public:
  virtual ~Backend() = default;

  // For people: "NVIDIA H100 80GB HBM3, coopmat2 tier", "CPU, 8 threads".
  virtual std::string description() const = 0;
  virtual Platform platform() const { return {.device = description()}; }

  // Before any plan has been prepared or compiled: the memory that these plans would take, with `cache` in place of the
  // back end's own. It takes none, and reads no weight.
  virtual Footprint measure(std::span<const Plan> plans, const CacheShape& cache);

  // Optional, before compile(): takes all the memory that these plans will need, so that a lack of it shows now, and
  // compiles the kernels of `soon` together while the weights load.
  virtual void prepare(std::span<const Plan> /*soon*/, std::span<const Plan> /*later*/) {}

  virtual std::unique_ptr<Program> compile(const Plan& plan) = 0;

  // Times the ways to cut each of the plan's kernels on `step`, for about `seconds` at most, and stores the winners for
  // programs that are compiled later, in any process. The plan has no op::Input. Empty if there is nothing to choose.
  virtual std::vector<TunedKernel> tune(const Plan& /*plan*/, const Step& /*step*/, double /*seconds*/) { return {}; }

  // How many steps are worth keeping queued: from 1, for a device that runs inside submit(), to kMaxQueuedSteps.
  virtual int queue_depth() const = 0;

  // How long a dense model takes for a step of a few tokens, in steps of one. It is an estimate and no measurement, so
  // that drafts, and with them a GPU's rounding, are the same from run to run.
  virtual double relative_cost(int tokens) const { return tokens; }

  // Waits for one of the latest kMaxQueuedSteps steps, and returns the tokens that it sampled: one per output, or none
  // if its plan has no op::Sample. They stay valid until the next submit().
  virtual std::span<const TokenId> wait(Ticket ticket) = 0;

  struct MemoryUse {
    std::uint64_t weights = 0;
    std::uint64_t cache = 0;    // recurrent state included
    std::uint64_t working = 0;  // all else, slack included

    std::uint64_t total() const { return weights + cache + working; }
  };
  virtual MemoryUse memory_use() const = 0;
};

}  // namespace scoria
