// The bound of a case has two parts: a floor for the finest rounding, and a multiple of the error that the reference
// itself shows when it rounds as the back end may. So it follows whatever the case's graph does to rounding errors.
#include "selftest/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "selftest/reference/draw.hpp"
#include "selftest/reference/interpreter.hpp"

namespace scoria::selftest {
namespace {

constexpr double kF32Floor = 1e-5;        // 2^-24 times the root of the longest sum, 16,640 terms, is 8e-6
constexpr double kF16Floor = 0x1p-10;     // one unit in the last place
constexpr double kMargin = 3;             // between the largest errors of two ways to round the same data
constexpr double kLeastRowSize = 0.0625;  // data are near 1; a row of almost nothing is held to an absolute error
constexpr double kWrong = std::numeric_limits<double>::infinity();

struct Deviation {
  double error = 0;
  std::size_t col = 0;
};

Deviation deviation(const Row& got, const Row& want) {
  double size = kLeastRowSize;
  for (const double x : want) size = std::max(size, std::abs(x));
  Deviation worst;
  for (std::size_t col = 0; col < want.size(); ++col) {
    const double error = std::abs(got[col] - want[col]) / size;
    if (std::isnan(error)) return {.error = kWrong, .col = col};
    if (error > worst.error) worst = {.error = error, .col = col};
  }
  return worst;
}

Row row_of(const std::vector<float>& numbers, std::size_t row, std::size_t cols) {
  const std::span<const float> part = std::span(numbers).subspan(row * cols, cols);
  return {part.begin(), part.end()};
}

using Place = std::pair<std::int32_t, std::int32_t>;  // sequence and position

Place place_of(const Batch& batch, std::int32_t row) {
  auto piece = batch.pieces.begin();
  for (; row >= std::ssize(piece->tokens); ++piece) row -= static_cast<std::int32_t>(piece->tokens.size());
  return {piece->sequence, piece->first_position + row};
}

class Judge {
 public:
  Judge(Arithmetic arithmetic, bool int8_cache) : arithmetic_(arithmetic), rounded_(arithmetic, int8_cache) {}

  void hear(const Plan& plan, Batch batch, const Observation::StepOutcome& outcome) {
    ++step_;
    if (!batch.judged || result_.error == kWrong) return;
    resolve_pending(batch);
    const Step step = batch.step();
    exact_.run(plan, step, batch.input);
    if (rounded_.rounds()) rounded_.run(plan, step, batch.input);
    for (const ValueId id : plan.results) check_value(id, outcome.results.at(id));
    const auto* sample = plan.find<op::Sample>();
    if (sample != nullptr && result_.error != kWrong) check_draws(sample->logits, batch, outcome);
  }

  Result verdict() {
    result_.bound = (arithmetic_ == Arithmetic::reduced ? kF16Floor : kF32Floor) + kMargin * rounding_error_;
    return result_;
  }

 private:
  template <typename... Args>
  void note(double error, fmt::format_string<Args...> format, Args&&... args) {
    if (error <= result_.error) return;
    result_.error = error;
    result_.detail = fmt::format("step {}, {}", step_, fmt::format(format, std::forward<Args>(args)...));
  }

  // With the back end's own draws, which have been checked: a near-tie must not send the two down different paths.
  void resolve_pending(Batch& batch) const {
    const auto resolve = [&](std::vector<TokenId>& tokens, Place place) {
      for (TokenId& token : tokens) {
        if (token == kPendingToken) token = drawn_.at(place);
        ++place.second;
      }
    };
    for (Batch::Piece& piece : batch.pieces) resolve(piece.tokens, {piece.sequence, piece.first_position});
    for (Batch::Draw& draw : batch.draws) {
      const auto [sequence, position] = place_of(batch, draw.row);
      resolve(draw.recent, {sequence, position + 1 - static_cast<std::int32_t>(draw.recent.size())});
    }
  }

  void check_value(ValueId id, const std::vector<float>& numbers) {
    const Table& want = exact_.value(id);
    const std::size_t count = want.empty() ? 0 : want.size() * want.front().size();
    if (numbers.size() != count) {
      note(kWrong, "value {}: {} numbers instead of {}", id, numbers.size(), count);
      return;
    }
    for (std::size_t row = 0; row < want.size(); ++row) {
      const Row got = row_of(numbers, row, want[row].size());
      const auto [error, col] = deviation(got, want[row]);
      note(error, "value {}, row {}, column {}: {:.7g} instead of {:.7g}", id, row, col, got[col], want[row][col]);
      if (!rounded_.rounds()) continue;
      rounding_error_ = std::max(rounding_error_, deviation(rounded_.value(id)[row], want[row]).error);
    }
  }

  // From the back end's own logits where they were kept, so that their rounding does not count against the sampler.
  void check_draws(ValueId id, const Batch& batch, const Observation::StepOutcome& outcome) {
    const std::vector<Output> outputs = batch.step().outputs;
    if (outcome.tokens.size() != outputs.size()) {
      note(kWrong, "{} tokens instead of {}", outcome.tokens.size(), outputs.size());
      return;
    }
    for (std::size_t row = 0; row < outputs.size(); ++row) {
      Row logits = exact_.value(id)[row];
      if (outcome.results.contains(id)) logits = row_of(outcome.results.at(id), row, logits.size());
      const auto [sequence, position] = place_of(batch, outputs[row].row);
      const std::vector<TokenId> acceptable = acceptable_draws(logits, outputs[row], position + 1);
      const TokenId token = outcome.tokens[row];
      drawn_[{sequence, position + 1}] = token == kNonFiniteLogits ? 0 : token;
      if (std::ranges::find(acceptable, token) != acceptable.end()) continue;
      const SamplerSettings& settings = outputs[row].sampler;
      note(kWrong, "output {}: token {} instead of {} (temperature {}, top-k {}, top-p {}, min-p {}, penalty {})", row,
           token, acceptable.front(), settings.temperature, settings.top_k, settings.top_p, settings.min_p,
           settings.repeat_penalty);
    }
  }

  Arithmetic arithmetic_;
  Reference exact_;
  Reference rounded_;
  std::map<Place, TokenId> drawn_;
  int step_ = 0;
  double rounding_error_ = 0;
  Result result_;
};

}  // namespace

Result judge(const Scenario& scenario, const Observation& seen, Arithmetic arithmetic, bool int8_cache) {
  Judge judge(arithmetic, int8_cache);
  auto outcome = seen.steps.begin();
  for (const Batch& batch : scenario.batches()) judge.hear(scenario.plan(batch.shape), batch, *outcome++);
  Result result = judge.verdict();
  result.kernels = seen.kernels;
  return result;
}

}  // namespace scoria::selftest
