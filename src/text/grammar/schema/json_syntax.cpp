#include "text/grammar/schema/json_syntax.hpp"

#include <algorithm>
#include <utility>

#include "text/grammar/pattern.hpp"

namespace scoria::grammar {
namespace {

// All schemas get the same automaton for a quote, or none would find the bounds and formats that another has built.
TextStyle style_of_strings(std::string_view quote, Workspace& workspace) {
  if (quote == JsonDialect().quote) return {};
  SharedAutomaton& texts = workspace.narrowed()[{any_text(), "without " + std::string(quote)}];
  if (!texts) {
    const std::u32string marker = code_points(quote);
    Budget budget;
    texts = std::make_shared<const Automaton>(text_without({&marker, 1}, marker.substr(0, marker.size() - 1), budget));
  }
  return {texts, Text::Form::plain};
}

TextStyle style_of_keys(bool bare) {
  static const SharedAutomaton names = fixed_pattern(R"(^[\w-]+$)");
  return bare ? TextStyle{names, Text::Form::plain} : TextStyle{};
}

}  // namespace

JsonSyntax::JsonSyntax(GrammarBuilder& builder, const JsonDialect& dialect)
    : builder_(builder),
      string_style_(style_of_strings(dialect.quote, builder.workspace())),
      key_style_(style_of_keys(dialect.bare_keys)),
      quote_(builder.marker(dialect.quote)),
      spaces_(builder.spaces()),
      comma_(builder.sequence({builder.literal(","), spaces_})),
      colon_(builder.sequence({spaces_, builder.literal(":"), spaces_})) {}

Rule JsonSyntax::scalars(const std::vector<const Json*>& values) {
  std::vector<std::u32string> as_json;
  std::vector<std::u32string> between_markers;
  for (const Json* value : values) {
    if (has_escapes() || !value->is_string()) {
      as_json.push_back(code_points(value->dump()));
    } else if (std::u32string text = code_points(value->get<std::string>()); string_style_.texts->matches(text)) {
      between_markers.push_back(std::move(text));
    }
  }
  const Rule plain = words(std::move(as_json));
  if (between_markers.empty()) return plain;
  return builder_.choice({plain, builder_.sequence({quote_, words(std::move(between_markers)), quote_})});
}

Rule JsonSyntax::text(const Text& text) {
  const auto [entry, is_new] = texts_.try_emplace(text);
  if (is_new) entry->second = builder_.rules().add(text);
  return entry->second;
}

Rule JsonSyntax::string(const Text& content) {
  const Rule rule = text(content);
  return has_escapes() ? rule : builder_.sequence({quote_, rule, quote_});
}

Rule JsonSyntax::array(const std::vector<Rule>& first_items, Rule other_items, Bounds count) {
  if (count.min > count.max) return builder_.choice({});
  // The very first item is always apart, since it has no comma.
  const auto apart = std::min(std::max(static_cast<std::uint32_t>(first_items.size()), 1U), count.max);
  const Bounds others{count.min - std::min(count.min, apart), count.max == kUnbounded ? kUnbounded : count.max - apart};
  Rule rest = builder_.rules().add(Repeat{builder_.sequence({comma_, other_items, spaces_}), others});
  for (std::uint32_t i = apart; i-- > 0;) {
    std::vector<Rule> parts{i < first_items.size() ? first_items[i] : other_items, spaces_, rest};
    if (i > 0) parts.insert(parts.begin(), comma_);
    rest = builder_.sequence(std::move(parts));
    if (i >= count.min) rest = builder_.optional(rest);
  }
  return enclosed("[", rest, "]");
}

Rule JsonSyntax::object(const ObjectShape& shape, const std::vector<Rule>& values, Rule other_values) {
  Members members{.separator = comma_, .count = shape.count};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& [name, schemas, required] = shape.properties[i];
    members.listed.push_back({name, builder_.sequence({key(name), colon_, values[i], spaces_}), required});
  }
  if (shape.other_keys) members.unlisted = {*shape.other_keys, builder_.sequence({colon_, other_values, spaces_})};
  return enclosed("{", builder_.rules().add(std::move(members)), "}");
}

// A name that would not be read back if it stood bare is written as a string.
Rule JsonSyntax::key(const std::string& name) {
  if (key_style_.form != Text::Form::plain) return builder_.literal(Json(name).dump());
  constexpr std::string_view kBlanks = " \t\r\n";
  const bool can_be_bare = !name.empty() && name.find_first_of("{}[],:\"<") == std::string::npos &&
                           kBlanks.find(name.front()) == std::string_view::npos &&
                           kBlanks.find(name.back()) == std::string_view::npos;
  if (can_be_bare) return builder_.literal(name);
  const Json as_string = name;
  return scalars({&as_string});
}

Rule JsonSyntax::words(std::vector<std::u32string> words) {
  return builder_.rules().add(Text(std::make_shared<const Automaton>(one_of(std::move(words))), Text::Form::word_list));
}

Rule JsonSyntax::enclosed(std::string_view open, Rule inside, std::string_view close) {
  return builder_.sequence({builder_.literal(open), spaces_, inside, builder_.literal(close)});
}

}  // namespace scoria::grammar
