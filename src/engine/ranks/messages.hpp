// What goes round the ring. Rank 0 sends every message. Each other rank does its part, adds its answer, and sends it
// on.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/ranks/followers.hpp"
#include "mpi/ring.hpp"

namespace scoria {

// The header has a "number" and a "kind". An "error" in it makes later ranks pass the message on untouched.
//
//   kind      asks with       answers with
//   greet                     "answers": each rank's model, as text
//   measure   "assignment"    "answers": each rank's Fit::Share
//   load      "assignment"    nothing: it only starts the loading
//   report                    "answers": each rank's Followers::Loaded, once it has loaded
//   step      "step", values  "tokens", and the values that later ranks need
//   read      "rows"          value 0: the last rank's logits
struct RankMessage {
  Json header;
  Passed values;
};

mpi::Bytes encode_message(const Json& header, const Passed& values);
RankMessage decode_message(std::span<const std::byte> bytes);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PerPool<int>, whole, window)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CacheShape, pages, sequences, states, int8)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepShape, tokens, outputs, depth, decoding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, context, suppressed_tokens, cuts, logits, by_role, cache, largest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, weights, cache, working, available, obstacle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fit::Share, backend, footprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Platform, device, driver, tier, tuning, cache_type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Followers::Loaded, description, platform, weight_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowRange, begin, end)

Json step_json(const Step& step);

// A Step that owns its data.
class ReceivedStep {
 public:
  explicit ReceivedStep(const Json& json);
  ReceivedStep(const ReceivedStep&) = delete;  // the step points into it
  ReceivedStep& operator=(const ReceivedStep&) = delete;

  const Step& step() const { return step_; }

 private:
  std::span<const std::int32_t> keep(const Json& list);

  std::vector<std::vector<std::int32_t>> lists_;
  Step step_;
};

}  // namespace scoria
