// Works out what may begin once some rules have ended: the predictor and completer of an Earley parser.
#pragma once

#include <span>

#include "text/grammar/frame.hpp"

namespace scoria::grammar {

struct Prediction {
  Frames frames;  // at the start of literals, texts and unlisted keys
  bool may_end = false;
};

// Goes on from frames that wait for no byte, until all do.
Prediction predict(std::span<const Frame> from, const RuleTable& rules, Stacks& stacks, KeyLog& keys);

}  // namespace scoria::grammar
