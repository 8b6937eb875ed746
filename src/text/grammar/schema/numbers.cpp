#include "text/grammar/schema/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/json.hpp"
#include "text/grammar/pattern.hpp"

namespace scoria::grammar {
namespace {

constexpr double kLargestExactInteger = 0x1p53;
constexpr std::size_t kLongestDecimal = 400;  // the smallest double has 324 places

struct Decimal {
  explicit Decimal(std::string_view text) : negative(text.starts_with('-')) {
    text.remove_prefix(negative ? 1 : 0);
    whole = text.substr(0, text.find('.'));
    fraction = text.substr(std::min(whole.size() + 1, text.size()));
  }

  bool negative;
  std::string whole;
  std::string fraction;
};

// Explores the states that `read(state, character)` leads to.
template <typename State, typename Read, typename Accepts>
Automaton over_decimals(Budget& budget, Read read, Accepts accepts) {
  return explore(State{}, budget, [&](const State& state, auto add_edge) {
    for (const char character : std::string_view("-.0123456789")) {
      const auto code = static_cast<char32_t>(character);
      if (const std::optional<State> next = read(state, character)) add_edge({code, code}, *next);
    }
    return accepts(state);
  });
}

// A number being compared with a bound, digit by digit.
struct Comparison {
  bool negative = false;
  bool in_fraction = false;
  std::size_t digits = 0;  // read of the present part, as far as that matters
  int order = 0;           // of the magnitudes: -1, 0 or 1

  auto operator<=>(const Comparison&) const = default;
};

int order_of(std::size_t a, std::size_t b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

Comparison past_whole_part(Comparison state, const Decimal& bound) {
  if (state.in_fraction) return state;
  const int order = state.digits == bound.whole.size() ? state.order : order_of(state.digits, bound.whole.size());
  return {.negative = state.negative, .in_fraction = true, .order = order};
}

// `side` is 1 for the numbers above the bound, and -1 for those below it.
Automaton beyond(const Decimal& bound, int side, bool or_equal, Budget& budget) {
  const auto read = [&](Comparison state, char character) -> std::optional<Comparison> {
    if (character == '-') return state == Comparison{} ? std::optional(Comparison{.negative = true}) : std::nullopt;
    if (character == '.') return past_whole_part(state, bound);
    const std::string& part = state.in_fraction ? bound.fraction : bound.whole;
    if (state.order == 0) state.order = order_of(character, state.digits < part.size() ? part[state.digits] : '0');
    state.digits = state.in_fraction && state.order != 0 ? 0 : std::min(state.digits + 1, part.size() + 1);
    return state;
  };
  const auto accepts = [&](const Comparison& last) {
    const Comparison state = past_whole_part(last, bound);
    const int magnitude = state.order == 0 && state.digits < bound.fraction.size() ? -1 : state.order;
    const int order = (state.negative ? -1 : 1) * (state.negative == bound.negative ? magnitude : 1);
    return order == side || (order == 0 && or_equal);
  };
  return over_decimals<Comparison>(budget, read, accepts);
}

Automaton multiples_of(const Decimal& factor, Budget& budget) {
  const std::string digits = factor.whole + factor.fraction;
  std::size_t divisor = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), divisor).ec != std::errc{} ||
      divisor > Budget::kMaxStates) {
    fail(ErrorKind::unsupported, "it has too many digits: without its point it is more than {}", Budget::kMaxStates);
  }
  if (divisor == 0 || factor.negative) fail(ErrorKind::unsupported, "it is not above 0");

  struct Division {
    bool in_fraction = false;
    std::size_t places = 0;
    std::size_t remainder = 0;

    auto operator<=>(const Division&) const = default;
  };
  const auto read = [&](Division state, char character) -> std::optional<Division> {
    if (character == '.') state.in_fraction = true;
    if (character == '.' || character == '-') return state;
    if (state.in_fraction && state.places == factor.fraction.size()) {
      return character == '0' ? std::optional(state) : std::nullopt;
    }
    state.places += state.in_fraction ? 1 : 0;
    state.remainder = (state.remainder * 10 + (character - '0')) % divisor;
    return state;
  };
  const auto accepts = [&](Division state) {
    for (; state.places < factor.fraction.size(); ++state.places) state.remainder = state.remainder * 10 % divisor;
    return state.remainder == 0;
  };
  return over_decimals<Division>(budget, read, accepts);
}

}  // namespace

std::string decimal_text(const Json& number) {
  if (!number.is_number_float()) return number.dump();
  const auto value = number.get<double>();
  if (value == 0) return "0";
  if (value == std::trunc(value)) return fmt::format("{:.0f}", value);
  std::array<char, kLongestDecimal> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed).ptr};
}

const SharedAutomaton& integer_syntax() {
  static const SharedAutomaton syntax = fixed_pattern(R"(^(0|-?[1-9]\d{0,18})$)");
  return syntax;
}

// Only numbers below 2^53 have a fraction, since the others could be rounded past a bound that is no double.
const SharedAutomaton& decimal_syntax() {
  static const SharedAutomaton syntax =
      fixed_pattern(R"(^(?!-0(\.0*)?$)-?((0|[1-9]\d{0,14})(\.\d{1,20})?|[1-9]\d{15,18})$)");
  return syntax;
}

const SharedAutomaton& number_syntax() {
  static const SharedAutomaton syntax = fixed_pattern(R"(^-?(0|[1-9]\d{0,18})(\.\d{1,20})?([eE][+-]?[01]?\d?\d)?$)");
  return syntax;
}

Automaton number_condition(std::string_view keyword, const Json& value, Budget& budget) {
  if (keyword == "multipleOf") return multiples_of(Decimal(decimal_text(value)), budget);
  const int side = keyword.ends_with("inimum") ? 1 : -1;
  const bool exclusive = keyword.starts_with("exclusive");
  const auto bound = value.get<double>();
  if (!exclusive || std::abs(bound) >= kLargestExactInteger) {
    return beyond(Decimal(decimal_text(value)), side, !exclusive, budget);
  }
  // 0.99999999999999999 is below 1, but is read as 1.
  const double nearest = std::nextafter(bound, side * std::numeric_limits<double>::infinity());
  return beyond(Decimal(decimal_text(nearest)), side, true, budget);
}

}  // namespace scoria::grammar
