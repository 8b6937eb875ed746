// A source of guesses at how replies go on. Nothing that it guesses can change a reply.
#pragma once

#include <array>
#include <span>

#include "engine/runner.hpp"
#include "engine/sequence.hpp"

namespace scoria {

inline constexpr int kMaxDraft = kMaxReplySpan - 1;

// What drafting for a reply promises.
struct Prospect {
  int tokens = 0;
  std::array<float, kMaxDraft> chances{};  // that each is right, if those before it are
};

// Tokens are the model's rows, as in the scheduler.
class Drafter {
 public:
  virtual ~Drafter() = default;

  // After the sequence's known tokens. It is asked before every step, so it must be quick.
  virtual Prospect prospect(const Sequence& sequence) = 0;

  // How long one more guess takes, for all of so many replies, in steps of the model.
  virtual double guess_cost(const Runner& /*model*/, int /*replies*/) const { return 0; }

  // Called for every step, before it runs: fills in each Share::draft(), or leaves it at token 0.
  virtual void draft(Runner& model, const Step& step, std::span<const Share> shares) = 0;

  // For a model with a multi-token head, called after every step, while its results can be read.
  virtual void follow(Runner& /*model*/, std::span<const Share> /*shares*/) {}

  // As in Generator.
  virtual bool is_stale() const { return false; }
};

}  // namespace scoria
