// Finds repeats as LZ77 does, by chains of the places where a pair of tokens occurs.
#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "engine/drafting/sources.hpp"
#include "engine/drafting/track_record.hpp"

namespace scoria {
namespace {

constexpr int kPair = 2;
constexpr int kLongestMatch = 32;
constexpr int kMostCandidates = 64;
constexpr float kFadePerTrial = 0.95F;

// The longer a match is, the likelier it goes on.
struct Grade {
  int least_length;
  float expected;
};
constexpr auto kGrades = std::to_array<Grade>({{kPair, 0.2F}, {3, 0.35F}, {4, 0.5F}, {7, 0.7F}, {12, 0.85F}});

std::size_t grade_of(int length) {
  return static_cast<std::size_t>(std::ranges::upper_bound(kGrades, length, {}, &Grade::least_length) -
                                  kGrades.begin() - 1);
}

// The `length` tokens before `source` are the same as the latest ones.
struct Match {
  int source = 0;  // 0 if there is none
  int length = 0;
};

// Of one reply and its prompt. Every token shows whether a guess would have been right, so it learns without drafting.
class Repeats {
 public:
  const Match& match() const { return match_; }
  float chance(int length) const { return records_.at(grade_of(length)).chance(); }

  void catch_up(const Sequence& sequence) {
    const Job& job = sequence.job;
    if (job.id != id_) start(job);
    for (; seen_ < sequence.known; ++seen_) {
      const std::span<const TokenId> text = sequence.slice(0, seen_ + 1);
      judge(text);
      if (std::ssize(text) < kPair) continue;
      int& latest = latest_[hash_of(text)];
      if (std::ssize(text) >= job.given) search(text, latest);
      earlier_[text.size()] = std::exchange(latest, seen_ + 1);
    }
  }

 private:
  void start(const Job& job) {
    id_ = job.id;
    seen_ = 0;
    match_ = {};
    latest_.assign(std::bit_ceil(static_cast<std::size_t>(job.limit)), 0);
    earlier_.resize(static_cast<std::size_t>(job.limit) + 1);
    std::ranges::transform(kGrades, records_.begin(), [](Grade grade) { return TrackRecord(grade.expected); });
  }

  std::size_t hash_of(std::span<const TokenId> text) const {
    const auto pair =
        std::uint64_t{static_cast<std::uint32_t>(text.rbegin()[1])} << 32 | static_cast<std::uint32_t>(text.back());
    return (pair * 0x9E3779B97F4A7C15U >> 32) & (latest_.size() - 1);
  }

  void judge(std::span<const TokenId> text) {
    if (match_.source == 0) return;
    const bool is_right = text[match_.source] == text.back();
    TrackRecord& record = records_.at(grade_of(match_.length));
    record.fade(kFadePerTrial);
    record.add(is_right ? 1 : 0, is_right ? 0 : 1);
    match_ = is_right ? Match{match_.source + 1, std::min(match_.length + 1, kLongestMatch)} : Match{};
  }

  // A match that has gone on stands, unless another is longer. Among equals the latest wins.
  void search(std::span<const TokenId> text, int source) {
    for (int tried = 0; source > 0 && tried < kMostCandidates && match_.length < kLongestMatch; ++tried) {
      const std::span<const TokenId> before = text.first(source).last(std::min(source, kLongestMatch));
      const auto length =
          static_cast<int>(std::mismatch(before.rbegin(), before.rend(), text.rbegin()).first - before.rbegin());
      if (length >= kPair && length > match_.length) match_ = {source, length};
      source = earlier_[source];
    }
  }

  RequestId id_ = 0;
  int seen_ = 0;
  std::vector<int> latest_;   // by hash of a pair: the position after its latest occurrence, or 0
  std::vector<int> earlier_;  // by such a position: the one before it in the chain
  Match match_;
  std::array<TrackRecord, kGrades.size()> records_;
};

class NgramDrafter final : public Drafter {
 public:
  Prospect prospect(const Sequence& sequence) override {
    const Repeats& repeats = repeats_of(sequence);
    if (repeats.match().source == 0) return {};
    Prospect prospect{.tokens = kMaxDraft};
    for (int length = repeats.match().length; float& chance : prospect.chances) chance = repeats.chance(length++);
    return prospect;
  }

  // A repeat may overlap itself, and then copies its own guesses.
  void draft(Runner& /*model*/, const Step& /*step*/, std::span<const Share> shares) override {
    for (const Share& share : shares) {
      const Sequence& sequence = *share.sequence;
      for (int source = repeats_of(sequence).match().source; TokenId& guess : share.draft()) {
        guess = sequence.tokens[source++];
      }
    }
  }

 private:
  const Repeats& repeats_of(const Sequence& sequence) {
    Repeats& repeats = repeats_[sequence];
    repeats.catch_up(sequence);
    return repeats;
  }

  PerSlot<Repeats> repeats_;
};

}  // namespace

std::unique_ptr<Drafter> make_ngram_drafter() {
  return std::make_unique<NgramDrafter>();
}

}  // namespace scoria
