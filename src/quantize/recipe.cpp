#include "quantize/recipe.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "quantize/presets.hpp"
#include "quantize/wildcards.hpp"

namespace scoria::quantize {
namespace {

constexpr std::string_view kHeading = "scoria recipe";
constexpr std::string_view kVersion = "1";
constexpr std::size_t kMaxRules = 20'000;
constexpr std::size_t kMaxRuleBytes = 8192;  // enough to list every other layer of the deepest model
constexpr std::size_t kMaxPatternBytes = 128;
constexpr std::string_view kSeparators = " \t,";

using Words = std::vector<std::string>;

struct Line {
  std::size_t number;
  std::string_view text;  // without its comment
};

Words words_of(const Line& line) {
  const std::string text = ascii_lowercase(line.text);
  Words words;
  for (std::size_t start = 0; (start = text.find_first_not_of(kSeparators, start)) != std::string::npos;) {
    words.emplace_back(text.substr(start, text.find_first_of(kSeparators, start) - start));
    start += words.back().size();
  }
  return words;
}

// "0-3,7"
std::string as_ranges(const std::vector<int>& layers) {
  Words ranges;
  for (std::size_t first = 0, last = 0; first < layers.size(); first = ++last) {
    while (last + 1 < layers.size() && layers[last + 1] == layers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(layers[first]) : fmt::format("{}-{}", layers[first], layers[last]));
  }
  return fmt::to_string(fmt::join(ranges, ","));
}

class Parser {
 public:
  Parser(const std::vector<Matrix>& source, std::string_view origin)
      : source_(source), origin_(origin), chosen_(source) {
    for (Matrix& matrix : chosen_) matrix.type = nullptr;
  }

  std::vector<Matrix> parse(std::string_view text) && {
    const std::vector<Line> lines = lines_with_words(text);
    check_heading(lines.empty() ? Words() : words_of(lines.front()));
    for (const Line& line : std::span(lines).subspan(1)) {
      line_ = line.number;
      apply_rule(words_of(line));
    }
    const auto left_out = std::ranges::find(chosen_, nullptr, &Matrix::type);
    if (left_out != chosen_.end()) {
      fail(ErrorKind::invalid_argument, "{} gives no type to {}. Begin with a rule for all, such as `* q4_k_m`.",
           origin_, left_out->tensor_name());
    }
    return std::move(chosen_);
  }

 private:
  [[noreturn]] void reject(std::string_view fault) const {
    fail(ErrorKind::invalid_argument, "{}, line {}: {}", origin_, line_, fault);
  }

  std::vector<Line> lines_with_words(std::string_view text) {
    std::vector<Line> lines;
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
      std::string_view line = text.substr(start, end - start);
      line = line.substr(0, line.find('#'));
      start = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
      ++line_;
      if (line.find_first_not_of(kSeparators) == std::string_view::npos) continue;
      if (line.size() > kMaxRuleBytes) reject(fmt::format("A rule may have {} bytes. Use ranges.", kMaxRuleBytes));
      if (lines.size() > kMaxRules) {
        reject(fmt::format("A recipe may have {} rules. Join some with * or ranges.", kMaxRules));
      }
      lines.push_back({line_, line});
    }
    return lines;
  }

  void check_heading(const Words& words) const {
    if (words.size() != 3 || fmt::format("{} {}", words[0], words[1]) != kHeading) {
      fail(ErrorKind::invalid_argument, "{} is no recipe. One begins with the line `{} {}`.", origin_, kHeading,
           kVersion);
    }
    if (words[2] != kVersion) {
      fail(ErrorKind::unsupported, "{} is a recipe of version {}, and this scoria reads version {}. Update scoria.",
           origin_, in_quotes(words[2], 20), kVersion);
    }
  }

  // PATTERN [LAYERS...] TYPE
  void apply_rule(const Words& words) {
    if (words.size() < 2) reject("A rule is a name, layers if need be, and a type: `ffn_down 0-3 q6_k`.");
    if (words.front().size() > kMaxPatternBytes) {
      reject(fmt::format("A name may have {} bytes. Shorten it with *.", kMaxPatternBytes));
    }
    std::vector<std::pair<int, int>> ranges;
    for (std::size_t i = 1; i + 1 < words.size(); ++i) ranges.push_back(parse_range(words[i]));
    const std::vector<Matrix> typed = with_type(words.back());

    bool has_matched = false;
    for (std::size_t i = 0; i < source_.size(); ++i) {
      const std::optional<int> layer = source_[i].layer;
      const auto holds = [&](std::pair<int, int> range) { return layer >= range.first && layer <= range.second; };
      if ((!ranges.empty() && std::ranges::none_of(ranges, holds)) || !matches(words.front(), source_[i])) continue;
      chosen_[i].type = typed[i].type;
      has_matched = true;
    }
    if (has_matched || source_.empty()) return;
    std::set<std::string_view> modules;
    for (const Matrix& matrix : source_) modules.insert(matrix.module);
    reject(fmt::format("{} matches no matrix{}. The model has {}, in layers 0-{}.", in_quotes(words.front(), 60),
                       ranges.empty() ? "" : " in those layers", fmt::join(modules, ", "),
                       source_.back().layer.value_or(0)));
  }

  // "7", "0-3", or "28-" for all from there on.
  std::pair<int, int> parse_range(std::string_view text) const {
    const auto number = [&](std::string_view digits) {
      int value = -1;
      const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
      return error == std::errc() && end == digits.data() + digits.size() ? value : -1;
    };
    const std::size_t dash = text.find('-');
    const int first = number(text.substr(0, dash));
    int last = first;
    if (dash != std::string_view::npos) {
      last = dash + 1 == text.size() ? std::numeric_limits<int>::max() : number(text.substr(dash + 1));
    }
    if (first < 0 || last < first) {
      reject(fmt::format("{} is no range of layers. Write them as 0-3,7,28- with no space in a range.",
                         in_quotes(text, 60)));
    }
    return {first, last};
  }

  // A name that is both a type and a preset stands for the type.
  std::vector<Matrix> with_type(const std::string& name) const {
    std::set<std::string> known;
    for (const WeightType& type : weight_types()) {
      if (type.encode == nullptr) continue;
      if (*known.insert(ascii_lowercase(type.name)).first != name) continue;
      std::vector<Matrix> typed = source_;
      for (Matrix& matrix : typed) matrix.type = &type_or_fallback(type, matrix.cols);
      return typed;
    }
    if (std::optional<Recipe> preset = find_preset(name, source_)) return std::move(preset->matrices);
    for (const std::string_view preset : preset_names()) known.emplace(preset);
    reject(fmt::format("scoria cannot write {}. Use one of {}.", in_quotes(name, 60), fmt::join(known, ", ")));
  }

  static bool matches(const std::string& pattern, const Matrix& matrix) {
    const auto fits = [&](const std::string& name) { return matches_wildcards(pattern, name); };
    const auto fits_either = [&](const std::string& name) { return fits(name) || fits(name + ".weight"); };
    return fits_either(matrix.module) || (matrix.is_head && fits_either("output")) ||
           (matrix.layer && fits_either(fmt::format("blk.{}.{}", *matrix.layer, matrix.module)));
  }

  const std::vector<Matrix>& source_;
  std::string_view origin_;
  std::vector<Matrix> chosen_;
  std::size_t line_ = 0;
};

}  // namespace

std::string Recipe::summary() const {
  std::map<const WeightType*, double> by_type;
  double weights = 0;
  double bits = 0;
  for (const Matrix& matrix : matrices) {
    by_type[matrix.type] += static_cast<double>(matrix.weights());
    weights += static_cast<double>(matrix.weights());
    bits += 8 * static_cast<double>(matrix.bytes());
  }
  if (matrices.empty()) return "no matrix has rows that can be quantized";
  std::vector<std::pair<const WeightType*, double>> ranked(by_type.begin(), by_type.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  Words shares;
  for (const auto& [type, count] : ranked) {
    const double percent = 100 * count / weights;
    shares.push_back(ascii_lowercase(type->name) + (percent < 1 ? " <1%" : fmt::format(" {:.0f}%", percent)));
  }
  return fmt::format("{}; {:.1f} bits a weight", fmt::join(shares, ", "), bits / weights);
}

std::string Recipe::text() const {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<int>> layers;  // by module and type
  for (const Matrix& matrix : matrices) {
    std::vector<int>& own = layers[{matrix.module, matrix.type->name}];
    if (matrix.layer) own.push_back(*matrix.layer);
  }
  std::string text = fmt::format("{} {}\n", kHeading, kVersion);
  for (const auto& [key, own] : layers) {
    text += fmt::format("{} {}{}{}\n", key.first, as_ranges(own), own.empty() ? "" : " ", ascii_lowercase(key.second));
  }
  return text;
}

Recipe parse_recipe(std::string_view text, const std::vector<Matrix>& source, std::string_view origin) {
  return {"custom", Parser(source, origin).parse(text)};
}

}  // namespace scoria::quantize
