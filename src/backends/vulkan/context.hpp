#pragma once

#include "backends/vulkan/paced_queue.hpp"
#include "backends/vulkan/pipelines.hpp"
#include "backends/vulkan/resident.hpp"
#include "backends/vulkan/step_queue.hpp"
#include "backends/vulkan/tuning.hpp"
#include "backends/vulkan/workspace.hpp"

namespace scoria::vulkan {

// All that a back end's programs share.
struct Context {
  explicit Context(const Options& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { device.drain(); }

  CacheShape cache;
  Precision precision;
  bool deterministic;
  int deterministic_batch;
  Device device;
  ThreadPool pool;
  Tuning tuning;
  Pipelines pipelines;
  Resident resident;
  Workspace workspace;
  PacedQueue queue;
  StepQueue steps;
  Buffer remembered;  // [sequences, kMaxQueuedSteps] sampled tokens
  bool constant_time;
};

}  // namespace scoria::vulkan
