// The methods of strings, lists and dicts. As in transformers' sandbox, there are none that change a value.
#include <algorithm>
#include <cstdint>

#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/formatting.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

// A negative or absent count is no limit.
std::size_t limit_from(const Value& count) {
  return count.integer_or(-1) < 0 ? SIZE_MAX : static_cast<std::size_t>(count.integer());
}

Value parts(const MarkedText& text, const std::vector<ByteRange>& ranges, ListKind kind = ListKind::list) {
  Items items;
  for (const ByteRange& range : ranges) items.emplace_back(part(text, range));
  return {std::move(items), kind};
}

Value window(const Value& self, const Value& start, const Value& end) {
  return start.is_absent() && end.is_absent() ? self : slice(self, start, end, {});
}

bool has_affix(std::string_view text, std::string_view affix, Side side) {
  spend_bytes(affix.size());
  return side == Side::left ? text.starts_with(affix) : text.ends_with(affix);
}

template <Side side>
Value strip(const Value& self, const Arguments& arguments) {
  const auto [characters] = arguments.bind("chars");
  return part(self.text(), stripped(self.string(), side, characters.optional_string()));
}

template <Side side>
Value split_from(const Value& self, const Arguments& arguments) {
  const auto [separator, cuts] = arguments.bind("sep", "maxsplit");
  return parts(self.text(), split(self.string(), separator.optional_string(), limit_from(cuts), side));
}

Value splitlines(const Value& self, const Arguments& arguments) {
  const auto [keep_ends] = arguments.bind("keepends");
  return parts(self.text(), split_lines(self.string(), keep_ends.truthy()));
}

template <Side side>
Value partition(const Value& self, const Arguments& arguments) {
  const auto [separator] = arguments.bind("sep");
  std::vector<ByteRange> pieces = split(self.string(), separator.string(), 1, side);
  if (pieces.size() == 2) {
    pieces = {pieces[0], {pieces[0].end, pieces[1].begin}, pieces[1]};
  } else {
    pieces.insert(side == Side::left ? pieces.end() : pieces.begin(), 2, ByteRange{});
  }
  return parts(self.text(), pieces, ListKind::tuple);
}

template <Side side>
Value is_affixed(const Value& self, const Arguments& arguments) {
  const auto [affixes, start, end] = arguments.bind("affix", "start", "end");
  const Value text = window(self, start, end);
  return std::ranges::any_of(affixes.is_list(ListKind::tuple) ? iterate(affixes) : Items{affixes},
                             [&](const Value& affix) { return has_affix(text.string(), affix.string(), side); });
}

template <Side side>
Value remove_affix(const Value& self, const Arguments& arguments) {
  const auto [affix] = arguments.bind("affix");
  if (!has_affix(self.string(), affix.string(), side)) return self;
  const std::size_t kept = self.text().size() - affix.text().size();
  const std::size_t begin = side == Side::left ? affix.text().size() : 0;
  return part(self.text(), {begin, begin + kept});
}

template <Side side>
Value find(const Value& self, const Arguments& arguments) {
  const auto [needle, start, end] = arguments.bind("sub", "start", "end");
  const Value searched = window(self, start, end);
  const std::string_view text = searched.string();
  const std::size_t at = side == Side::left ? find_first(text, needle.string()) : find_last(text, needle.string());
  if (at == std::string_view::npos) return -1;
  return (start.is_absent() ? 0 : length(slice(self, {}, start, {}))) + count_characters(text.substr(0, at));
}

template <Side side>
Value find_or_fail(const Value& self, const Arguments& arguments) {
  Value position = find<side>(self, arguments);
  if (position.integer() < 0) fault("the substring is not found");
  return position;
}

Value count_substrings(const Value& self, const Arguments& arguments) {
  const auto [needle, start, end] = arguments.bind("sub", "start", "end");
  const Value text = window(self, start, end);
  if (needle.text().empty()) return length(text) + 1;
  return split(text.string(), needle.string(), SIZE_MAX, Side::left).size() - 1;
}

Value replace_substrings(const Value& self, const Arguments& arguments) {
  const auto [old, replacement, count] = arguments.bind("old", "new", "count");
  return replace(self.text(), old.string(), replacement.text(), limit_from(count));
}

Value join(const Value& self, const Arguments& arguments) {
  const auto [iterable] = arguments.bind("iterable");
  TextBuilder out;
  bool first = true;
  for (const Value& item : iterate(iterable)) {
    if (!std::exchange(first, false)) out.add(self.text());
    out.add(item.text());
  }
  return out.take();
}

Value format(const Value& self, const Arguments& arguments) {
  return brace_format(self.text(), arguments);
}

template <Casing casing>
Value recase(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return change_case(self.text(), casing);
}

std::size_t count_matching(std::string_view text, bool (*matches)(char32_t)) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Character c = character_at(text, at);
    if (matches(c.code)) ++count;
    at = c.bytes.end;
  }
  return count;
}

bool is_alphanumeric(char32_t code) {
  return is_letter(code) || is_digit(code);
}

template <bool (*matches)(char32_t)>
Value consists_of(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return self.truthy() && count_matching(self.string(), matches) == length(self);
}

template <bool (*wanted)(char32_t), bool (*unwanted)(char32_t)>
Value has_only_case(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return count_matching(self.string(), wanted) > 0 && count_matching(self.string(), unwanted) == 0;
}

Value count_items(const Value& self, const Arguments& arguments) {
  const auto [wanted] = arguments.bind("value");
  return std::ranges::count_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
}

Value index_of_item(const Value& self, const Arguments& arguments) {
  const auto [wanted] = arguments.bind("value");
  const auto found = std::ranges::find_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
  if (found == self.items().end()) fault("the item is not in the list");
  return found - self.items().begin();
}

Value copy(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return self;
}

Value get(const Value& self, const Arguments& arguments) {
  const auto [key, fallback] = arguments.bind("key", "default");
  if (const Value* found = self.dict().find(key)) return *found;
  return arguments.positional.size() > 1 ? fallback : Value::none();
}

Value items(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return pairs(self.dict());
}

Value keys(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return iterate(self);
}

Value values(const Value& self, const Arguments& arguments) {
  arguments.bind();
  Items result;
  for (const Dict::Entry& entry : self.dict().entries()) result.push_back(entry.second);
  return result;
}

}  // namespace

std::span<const Builtin> string_methods() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"capitalize", recase<Casing::sentence>},
      {"count", count_substrings},
      {"endswith", is_affixed<Side::right>},
      {"find", find<Side::left>},
      {"format", format},
      {"index", find_or_fail<Side::left>},
      {"isalnum", consists_of<is_alphanumeric>},
      {"isalpha", consists_of<is_letter>},
      {"isdigit", consists_of<is_digit>},
      {"islower", has_only_case<is_lower, is_upper>},
      {"isspace", consists_of<is_space>},
      {"isupper", has_only_case<is_upper, is_lower>},
      {"join", join},
      {"lower", recase<Casing::lower>},
      {"lstrip", strip<Side::left>},
      {"partition", partition<Side::left>},
      {"removeprefix", remove_affix<Side::left>},
      {"removesuffix", remove_affix<Side::right>},
      {"replace", replace_substrings},
      {"rfind", find<Side::right>},
      {"rindex", find_or_fail<Side::right>},
      {"rpartition", partition<Side::right>},
      {"rsplit", split_from<Side::right>},
      {"rstrip", strip<Side::right>},
      {"split", split_from<Side::left>},
      {"splitlines", splitlines},
      {"startswith", is_affixed<Side::left>},
      {"strip", strip<Side::both>},
      {"title", recase<Casing::python_title>},
      {"upper", recase<Casing::upper>},
  });
  return kTable;
}

std::span<const Builtin> list_methods() {
  static constexpr auto kTable =
      std::to_array<Builtin>({{"copy", copy}, {"count", count_items}, {"index", index_of_item}});
  return kTable;
}

std::span<const Builtin> dict_methods() {
  static constexpr auto kTable =
      std::to_array<Builtin>({{"copy", copy}, {"get", get}, {"items", items}, {"keys", keys}, {"values", values}});
  return kTable;
}

}  // namespace scoria::jinja
