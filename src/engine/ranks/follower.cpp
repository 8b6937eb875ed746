#include "engine/ranks/follower.hpp"

#include <future>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "engine/ranks/messages.hpp"
#include "engine/runner.hpp"

namespace scoria {
namespace {

class Follower {
 public:
  // The model is hashed at once, while the other ranks hash theirs.
  Follower(const mpi::Ring& ring, const std::function<OwnModel()>& open)
      : ring_(ring), own_(std::async(std::launch::async, open)) {}

  void answer(RankMessage& message) {
    if (message.header.contains("error")) return;
    const auto note = [&](ErrorKind kind, const char* text) {
      message.header["error"] = {{"rank", ring_.rank()}, {"kind", kind}, {"text", text}};
      message.values.clear();
    };
    try {
      carry_out(message.header, message.values);
    } catch (const Error& error) {
      note(error.kind(), error.what());
    } catch (const std::bad_alloc&) {
      note(ErrorKind::out_of_memory, "Out of memory. Use more ranks, or a smaller --context.");
    }
  }

 private:
  bool is_last() const { return ring_.rank() == ring_.size() - 1; }

  void carry_out(Json& header, Passed& values) {
    const std::string kind = header.at("kind");
    if (kind == "greet") header["answers"].push_back(own_.get().identity);
    if (kind == "measure") header["answers"].push_back(measure(header.at("assignment")));
    if (kind == "load") load(header.at("assignment"));
    if (kind == "report") header["answers"].push_back(report());
    if (kind == "read" && is_last()) values[0] = runner().read_logits(header.at("rows"));
    if (kind == "step") {
      const std::span<const TokenId> tokens = runner().relay(ReceivedStep(header.at("step")).step(), values);
      header["tokens"] = std::vector(tokens.begin(), tokens.end());
      if (is_last()) header.erase("step");
    }
  }

  StepPlanner planner_for(const Assignment& assignment) const {
    return {Model(own_.get().checkpoint, assignment.context, assignment.suppressed_tokens),
            {.cuts = assignment.cuts},
            assignment.logits,
            assignment.by_role};
  }

  const Device& device() const { return own_.get().device; }

  Fit::Share measure(const Assignment& assignment) {
    runner_.reset();
    if (!measuring_) measuring_ = device().open(assignment.cache);
    const std::vector<Plan> plans = planner_for(assignment).plans_to_measure(assignment.largest).at(ring_.rank());
    Footprint footprint = measuring_->measure(plans, assignment.cache);
    footprint.available = device().available(footprint.available);
    return {of_rank(ring_.rank(), measuring_->description()), footprint};
  }

  // It goes on while the message does, so that all ranks load at once.
  void load(const Assignment& assignment) {
    runner_.reset();
    measuring_.reset();
    loading_ = std::async(std::launch::async, [this, assignment] {
      std::vector<Site> sites(static_cast<std::size_t>(ring_.size()));
      sites.at(ring_.rank()).backend = device().open(assignment.cache);
      return Runner(planner_for(assignment), std::move(sites), assignment.largest);
    });
  }

  Runner& runner() {
    if (loading_.valid()) runner_.emplace(loading_.get());
    if (!runner_) fail(ErrorKind::device, "The model is not loaded. Start the job again.");
    return *runner_;
  }

  Followers::Loaded report() {
    const Backend& backend = runner().backend(ring_.rank());
    return {of_rank(ring_.rank(), backend.description()), backend.platform(), runner().weight_bytes()};
  }

  const mpi::Ring& ring_;
  std::shared_future<OwnModel> own_;
  std::unique_ptr<Backend> measuring_;
  std::optional<Runner> runner_;
  std::future<Runner> loading_;
};

}  // namespace

void follow(mpi::Ring& ring, const std::function<OwnModel()>& open) {
  Follower follower(ring, open);
  while (const std::optional<mpi::Bytes> bytes = ring.receive()) {
    RankMessage message = decode_message(*bytes);
    follower.answer(message);
    ring.send(encode_message(message.header, message.values));
  }
}

}  // namespace scoria
