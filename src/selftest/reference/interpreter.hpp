// An interpreter of unfused plans in f64, written to be plainly right. It shares no arithmetic with any back end, and
// keeps each sequence's keys and values in a list, with no pages.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "selftest/reference/numbers.hpp"

namespace scoria::selftest {

class Reference {
 public:
  // Rounds wherever `arithmetic` allows a back end to, which shows how much error that rounding brings to a case.
  explicit Reference(Arithmetic arithmetic = Arithmetic::f32, bool int8_cache = false)
      : arithmetic_(arithmetic), int8_cache_(int8_cache) {}

  bool rounds() const { return arithmetic_ != Arithmetic::f32 || int8_cache_; }

  // The step must hold no kPendingToken. It skips op::Sample: see draw.hpp.
  void run(const Plan& plan, const Step& step, std::span<const float> input);

  const Table& value(ValueId id) const { return values_.at(id); }

 private:
  Table evaluate(const op::Input& op) const;
  Table evaluate(const op::Embed& op) const;
  Table evaluate(const op::Normalize& op) const;
  Table evaluate(const op::Product& op) const;
  Table evaluate(const op::AddBias& op) const;
  Table evaluate(const op::Activate& op) const;
  Table evaluate(const op::Scale& op) const;
  Table evaluate(const op::SoftCap& op) const;
  Table evaluate(const op::Columns& op) const;
  Table evaluate(const op::Binary& op) const;
  Table evaluate(const op::Rotate& op) const;
  Table evaluate(const op::CacheWrite& op);
  Table evaluate(const op::Attention& op) const;
  Table evaluate(const op::Experts& op) const;
  Table evaluate(const op::Convolve& op);
  Table evaluate(const op::DeltaRule& op);
  Table evaluate(const op::SelectiveScan& op);
  Table evaluate(const op::SelectOutputs& op) const;
  static Table evaluate(const op::Sample& /*op*/) { return {}; }

  struct Token {
    TokenId id;
    std::int32_t sequence;
    std::int32_t position;
    std::int32_t rope_shift;
  };

  Table pointwise(ValueId in, const std::function<double(double)>& function) const;
  std::span<const Row> history(ValueId cache, const Token& token) const;
  // Calls `advance` for each row of the step in turn, with its sequence's state.
  Table recur(int state, const std::function<Row(std::size_t row, Table& state)>& advance);

  Arithmetic arithmetic_;
  bool int8_cache_;
  std::map<std::pair<int, std::int32_t>, Table> caches_;  // by cache index and sequence; a row per position
  std::map<std::pair<int, std::int32_t>, Table> states_;  // by the op's `state` and slot

  const Plan* plan_ = nullptr;
  const Step* step_ = nullptr;
  std::vector<Token> tokens_;
  std::span<const float> input_;
  std::map<ValueId, Table> values_;
};

}  // namespace scoria::selftest
