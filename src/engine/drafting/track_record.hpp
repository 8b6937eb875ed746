// How often guesses have been right lately. A reply has records of its own, so what ran before it changes nothing.
#pragma once

#include <cmath>

#include "engine/drafting/drafter.hpp"
#include "engine/drafting/per_slot.hpp"

namespace scoria {

class TrackRecord {
 public:
  TrackRecord() = default;
  explicit TrackRecord(float expected) : expected_(expected) {}

  float chance() const { return (hits_ + kWeightOfExpected * expected_) / (trials_ + kWeightOfExpected); }

  void add(int hits, int misses) {
    hits_ += static_cast<float>(hits);
    trials_ += static_cast<float>(hits + misses);
  }

  void fade(float factor) {
    hits_ *= factor;
    trials_ *= factor;
  }

 private:
  static constexpr float kWeightOfExpected = 3;  // in trials

  float expected_ = 0;
  float hits_ = 0;
  float trials_ = 0;
};

// For a drafter that learns whether it is right only by drafting. Its record fades as the reply goes on, so one that
// has been stopped tries again now and then.
class RecordsOfDrafts {
 public:
  Prospect prospect(const Sequence& sequence) {
    constexpr float kExpected = 0.85F;
    constexpr float kFadePerToken = 0.99F;
    Reply& reply = replies_[sequence];
    const Job& job = sequence.job;
    if (reply.id != job.id) reply = {job.id, sequence.known, job.drafts, TrackRecord(kExpected)};

    reply.record.fade(std::pow(kFadePerToken, static_cast<float>(sequence.known - reply.known)));
    reply.record.add(job.drafts.accepted - reply.counted.accepted, job.drafts.misses - reply.counted.misses);
    reply.known = sequence.known;
    reply.counted = job.drafts;
    Prospect prospect{.tokens = kMaxDraft};
    prospect.chances.fill(reply.record.chance());
    return prospect;
  }

 private:
  struct Reply {
    RequestId id = 0;
    int known = 0;
    DraftCounts counted;
    TrackRecord record;
  };

  PerSlot<Reply> replies_;
};

}  // namespace scoria
