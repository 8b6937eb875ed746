// Shows the Python tests what a model's multi-token head guesses, in exact precision.
//
//   scoria_drafts MODEL cpu|vulkan TOKEN...
//
// Standard output gets a line for each draft: the reply so far, "|", and the guesses. The prompt runs in chunks of 16.
#include <fmt/ranges.h>

#include <cstdio>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "engine/drafting/sources.hpp"
#include "engine/load.hpp"

namespace scoria {
namespace {

constexpr int kChunk = 16;
constexpr int kDraftLength = 3;
constexpr int kReplyLength = 16;

class Witness final : public Drafter {
 public:
  Prospect prospect(const Sequence& sequence) override { return head_->prospect(sequence); }
  void follow(Runner& model, std::span<const Share> shares) override { head_->follow(model, shares); }

  void draft(Runner& model, const Step& step, std::span<const Share> shares) override {
    head_->draft(model, step, shares);
    const Share& share = shares.front();
    if (share.drafted == 0) return;
    const Sequence& sequence = *share.sequence;
    fmt::println("{} | {}", fmt::join(sequence.slice(sequence.job.prompt(), sequence.known), " "),
                 fmt::join(share.draft(), " "));
  }

 private:
  std::unique_ptr<Drafter> head_ = make_head_drafter();
};

void show_drafts(const std::vector<std::string>& words) {
  const ModelFiles files(words.at(0));
  const Checkpoint checkpoint(files);
  using Kind = EngineOptions::Backend;
  const Device device = select_device(
      {.backend = words.at(1) == "cpu" ? Kind::cpu : Kind::vulkan, .precision = EngineOptions::Precision::exact});
  Generator generator = load_generator(checkpoint, device, 128, Logits::sampled_only,
                                       {.step_tokens = kChunk, .draft_head = checkpoint.draft_head(files)});
  generator.speculate(std::make_unique<Witness>(), kDraftLength);
  Request request{.max_tokens = kReplyLength};
  for (const std::string& word : std::span(words).subspan(2)) request.prompt.push_back(std::stoi(word));
  generator.complete(request);
}

}  // namespace
}  // namespace scoria

int main(int argc, char** argv) {
  try {
    scoria::show_drafts({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
