// The other ranks, as rank 0 sees them. Rank r is site r of the placement.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "engine/fit.hpp"
#include "mpi/ring.hpp"

namespace scoria {

struct RankMessage;

// All that a rank needs, besides its own copy of the model, to build the very plans that rank 0 has built.
struct Assignment {
  int context = 0;
  std::vector<TokenId> suppressed_tokens;
  std::vector<int> cuts;
  Logits logits = Logits::sampled_only;
  bool by_role = false;
  CacheShape cache;
  std::vector<StepShape> largest;
};

// A failure on another rank is thrown here, with that rank's number.
class Followers {
 public:
  explicit Followers(std::unique_ptr<mpi::Ring> ring);

  int count() const { return ring_->size() - 1; }
  int lanes() const { return std::min(ring_->size(), kMaxQueuedSteps); }  // as in CacheLayout

  // Throws unless each of them says the same of its model.
  void check_same_model(const std::string& model);

  // Adds theirs to rank 0's share. They drop what they have loaded.
  void measure(const Assignment& assignment, std::vector<Fit::Share>& shares);

  struct Loaded {
    std::string description;
    Platform platform;
    std::uint64_t weight_bytes = 0;
  };
  void assign(Assignment assignment) { assignment_ = std::move(assignment); }
  void start_loading();
  const std::vector<Loaded>& finish_loading();
  const std::vector<Loaded>& loaded() const { return loaded_; }

  // As in Runner. Steps are waited for in order, or not at all.
  Ticket submit(const Step& step, const Passed& passed);
  std::span<const TokenId> wait(Ticket ticket);
  std::vector<float> read_logits(RowRange outputs);

 private:
  Ticket send(const char* kind, Json header, const Passed& values = {});
  RankMessage receive(Ticket number);

  std::unique_ptr<mpi::Ring> ring_;
  Ticket sent_ = 0;
  Ticket received_ = 0;
  Assignment assignment_;
  std::vector<Loaded> loaded_;
  std::vector<TokenId> tokens_;
};

// For people: "CPU, 8 threads (rank 1)".
std::string of_rank(int rank, const std::string& description);

}  // namespace scoria
