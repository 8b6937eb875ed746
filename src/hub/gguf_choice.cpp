#include "hub/gguf_choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::hub {
namespace {

constexpr std::string_view kDefaultQuant = "Q4_K_M";
constexpr std::string_view kExtension = ".gguf";

// One model: STEM.gguf, or STEM-00001-of-0000N.gguf and its fellows.
struct Candidate {
  std::string stem;
  std::string extension;  // in the file's own letter case
  int parts = 0;          // 0 if it is not split
};

Candidate candidate_of(std::string_view path) {
  constexpr std::string_view kSplit = "-#####-of-#####";
  const std::string_view stem = path.substr(0, path.size() - kExtension.size());
  const std::string extension(path.substr(stem.size()));
  const std::string_view ending = stem.substr(stem.size() - std::min(stem.size(), kSplit.size()));
  const auto fits = [](char c, char pattern) { return pattern == '#' ? c >= '0' && c <= '9' : c == pattern; };
  if (!std::ranges::equal(ending, kSplit, fits)) return {.stem = std::string(stem), .extension = extension};
  return {.stem = std::string(stem.substr(0, stem.size() - kSplit.size())),
          .extension = extension,
          .parts = std::stoi(std::string(ending.substr(ending.rfind('-') + 1)))};
}

// A model that is published both whole and split counts once.
std::vector<Candidate> candidates_in(std::span<const std::string> paths) {
  std::map<std::string, Candidate> by_stem;
  for (const std::string& path : paths) {
    if (!is_gguf_model(path)) continue;
    const Candidate candidate = candidate_of(path);
    if (candidate.parts == 0 || !by_stem.contains(candidate.stem)) by_stem[candidate.stem] = candidate;
  }
  std::vector<Candidate> candidates;
  candidates.reserve(by_stem.size());
  for (const auto& [stem, candidate] : by_stem) candidates.push_back(candidate);
  return candidates;
}

enum class Match { none, inside, ending, whole };

// The label must be whole words of the name: F16 is not in BF16, nor Q4_K in Q4_K_M.
Match match(const std::string& stem, const std::string& label) {
  if (stem == label || stem.ends_with('/' + label)) return Match::whole;
  const auto is_one_of = [](char c, std::string_view set) { return set.find(c) != std::string_view::npos; };
  Match best = Match::none;
  for (std::size_t at = stem.find(label); at != std::string::npos; at = stem.find(label, at + 1)) {
    if (at > 0 && !is_one_of(stem[at - 1], "-._/ ")) continue;
    const std::size_t end = at + label.size();
    if (end == stem.size()) return Match::ending;
    if (is_one_of(stem[end], "-./ ")) best = Match::inside;
  }
  return best;
}

std::vector<Candidate> best_matches(const std::vector<Candidate>& candidates, std::string_view quant,
                                    LabelPlace place) {
  const std::string label = ascii_lowercase(is_gguf_model(quant) ? candidate_of(quant).stem : quant);
  for (const Match wanted : {Match::whole, Match::ending, Match::inside}) {
    if (wanted == Match::inside && place == LabelPlace::at_the_end) break;
    std::vector<Candidate> matches = candidates;
    std::erase_if(matches, [&](const Candidate& c) { return match(ascii_lowercase(c.stem), label) != wanted; });
    if (!matches.empty()) return matches;
  }
  return {};
}

std::string last_word(std::string_view name) {
  return std::string(name.substr(name.find_last_of("-./") + 1));
}

// The last word of each name where that tells them apart, and otherwise the names.
std::vector<std::string> labels_of(const std::vector<Candidate>& candidates) {
  std::set<std::string> labels;
  for (const Candidate& c : candidates) labels.insert(last_word(c.stem));
  if (labels.size() < candidates.size()) {
    labels.clear();
    for (const Candidate& c : candidates) labels.insert(c.stem);
  }
  return {labels.begin(), labels.end()};
}

std::vector<std::string> files_of(const Candidate& model) {
  if (model.parts == 0) return {model.stem + model.extension};
  std::vector<std::string> files;
  for (int part = 1; part <= model.parts; ++part) {
    files.push_back(fmt::format("{}-{:05}-of-{:05}{}", model.stem, part, model.parts, model.extension));
  }
  return files;
}

std::string_view quant_of(const ModelName& name) {
  return name.quant.empty() ? kDefaultQuant : name.quant;
}

bool names_floats(std::string_view label) {
  return std::set<std::string>{"f16", "fp16", "bf16", "f32", "fp32"}.contains(ascii_lowercase(last_word(label)));
}

// Q4_K_M, IQ3_XS or MXFP4_MOE; not TQ1_0, Q1_0, or Q4_0_4_4, which is laid out for one processor.
bool names_runnable_quants(std::string_view label) {
  const std::string name = ascii_lowercase(last_word(label));
  const auto begins = [&](std::string_view start) { return name.starts_with(start); };
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"q2_k", "q3_k", "q4_", "q5_", "q6_k", "q8_", "iq1_", "iq2_", "iq3_", "iq4_", "mxfp4"});
  return std::ranges::any_of(kStarts, begins) && !begins("q4_0_");
}

}  // namespace

std::vector<Quantization> rank_quantizations(std::span<const std::string> paths,
                                             const std::function<std::uint64_t(const std::string& path)>& size_of) {
  const std::vector<Candidate> candidates = candidates_in(paths);
  std::vector<Quantization> ranked;
  for (const std::string& label : labels_of(candidates)) {
    const std::vector<Candidate> matches = best_matches(candidates, label, LabelPlace::at_the_end);
    if (matches.size() != 1 || !(names_floats(label) || names_runnable_quants(label))) continue;
    if (std::cmp_greater(matches.front().parts, paths.size())) continue;  // or the hub would be asked for each
    Quantization& quantization = ranked.emplace_back(label);
    for (const std::string& file : files_of(matches.front())) quantization.size += size_of(file);
  }
  std::ranges::stable_sort(ranked, [](const Quantization& one, const Quantization& other) {
    const bool has_floats = names_floats(one.label);
    if (has_floats != names_floats(other.label)) return !has_floats;
    return has_floats ? one.size < other.size : one.size > other.size;
  });
  return ranked;
}

bool is_gguf_model(std::string_view path) {
  const std::string name = ascii_lowercase(path.substr(path.rfind('/') + 1));
  return name.size() > kExtension.size() && name.ends_with(kExtension) && name.find("mmproj") == std::string::npos &&
         !name.starts_with("imatrix");
}

std::vector<std::string> choose_gguf(const ModelName& name, std::span<const std::string> paths, LabelPlace place) {
  const std::vector<Candidate> candidates = candidates_in(paths);
  if (candidates.empty()) {
    fail(ErrorKind::not_found, "Found no GGUF file for {} in {}. Leave out the label, or name a GGUF repository.",
         in_quotes(quant_of(name)), name.repository);
  }
  if (name.quant.empty() && candidates.size() == 1) return files_of(candidates.front());
  const std::vector<Candidate> matches = best_matches(candidates, quant_of(name), place);
  if (matches.size() == 1) return files_of(matches.front());
  fail(ErrorKind::not_found, "{} has {} for {}. Use {}:LABEL with one of {}.", name.repository,
       matches.empty() ? "no GGUF file" : "several GGUF files", in_quotes(quant_of(name)), name.repository,
       in_quotes(fmt::format("{}", fmt::join(labels_of(matches.empty() ? candidates : matches), ", ")), 600));
}

std::vector<std::string> gguf_labels(std::span<const std::string> paths) {
  return labels_of(candidates_in(paths));
}

std::vector<std::string> usual_gguf_names(const ModelName& name) {
  if (is_gguf_model(name.quant)) return {name.quant};
  std::string model = name.repository.substr(name.repository.find('/') + 1);
  if (constexpr std::string_view kSuffix = "-gguf"; ascii_lowercase(model).ends_with(kSuffix)) {
    model.resize(model.size() - kSuffix.size());
  }
  const std::string small = ascii_lowercase(quant_of(name));
  std::string capital = small;
  for (char& c : capital) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  std::set<std::string> names;
  for (const char separator : {'-', '.'}) {
    for (const std::string& stem : {model, ascii_lowercase(model)}) {
      for (const std::string& label : {capital, small})
        names.insert(fmt::format("{}{}{}.gguf", stem, separator, label));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace scoria::hub
