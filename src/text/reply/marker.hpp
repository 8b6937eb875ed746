// Markup is described by tables: which marker leads from which part of a reply to which.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace scoria {

inline constexpr std::string_view kWhiteSpace = " \t\r\n";

inline bool is_white_space(char byte) {
  return kWhiteSpace.find(byte) != std::string_view::npos;
}

template <typename Part>
struct Marker {
  Part from;
  std::string_view text;  // whichever tokens spell it; a ~ inside stands for some white space, or none
  Part to;
};

struct MarkerMatch {
  std::size_t length = 0;  // of the marker with which the text begins, or 0
  bool undecided = false;  // the text is the beginning of a marker
};

MarkerMatch match_marker(std::string_view marker, std::string_view text);

template <typename Part>
struct FoundMarker : MarkerMatch {
  Part to{};
};

// The longest of the markers that apply.
template <typename Part, typename Applies>
FoundMarker<Part> find_marker(std::span<const Marker<Part>> markers, std::string_view text, Applies applies) {
  FoundMarker<Part> found;
  for (const Marker<Part>& marker : markers) {
    if (!applies(marker.from)) continue;
    const MarkerMatch match = match_marker(marker.text, text);
    found.undecided |= match.undecided;
    if (match.length <= found.length) continue;
    found.length = match.length;
    found.to = marker.to;
  }
  return found;
}

template <typename Markup>
struct KnownMarkup {
  std::array<std::string_view, 2> signs;  // a chat template that uses it holds both
  Markup markup;
};

// The first that fits, or else an empty one.
template <typename Markup>
Markup find_markup(std::span<const KnownMarkup<Markup>> known, std::string_view template_source) {
  const auto is_mentioned = [&](std::string_view sign) { return template_source.find(sign) != std::string_view::npos; };
  for (const auto& [signs, markup] : known) {
    if (std::ranges::all_of(signs, is_mentioned)) return markup;
  }
  return {};
}

}  // namespace scoria
