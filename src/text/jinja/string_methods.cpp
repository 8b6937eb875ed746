// The methods of strings.
#include <algorithm>
#include <cstdint>

#include "text/jinja/builtins.hpp"
#include "text/jinja/casing.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/formatting.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/markup.hpp"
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

// Whether a search begins past its end, and so finds not even the empty string.
bool is_reversed(const Value& self, const Value& start, const Value& end) {
  if (start.is_absent()) return false;
  const std::size_t last = length(slice(self, {}, end, {}));
  return start.integer() < 0 ? length(slice(self, {}, start, {})) > last : std::cmp_greater(start.integer(), last);
}

// Text that is to go into `self`.
Value inserted(const Value& self, const Value& text) {
  return self.is_markup() ? escaped(text) : text;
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
  if (is_reversed(self, start, end)) return false;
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
  if (at == std::string_view::npos || is_reversed(self, start, end)) return -1;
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
  if (needle.text().empty()) return is_reversed(self, start, end) ? 0 : length(text) + 1;
  return split(text.string(), needle.string(), SIZE_MAX, Side::left).size() - 1;
}

Value replace_substrings(const Value& self, const Arguments& arguments) {
  const auto [old, replacement, count] = arguments.bind("old", "new", "count");
  return replace(self.text(), old.string(), inserted(self, replacement).text(), limit_from(count));
}

Value join(const Value& self, const Arguments& arguments) {
  const auto [iterable] = arguments.bind("iterable");
  TextBuilder out;
  bool first = true;
  for (const Value& item : iterate(iterable)) {
    if (!std::exchange(first, false)) out.add(self.text());
    out.add(inserted(self, item).text());
  }
  return out.take();
}

Value format(const Value& self, const Arguments& arguments) {
  return brace_format(self, arguments);
}

Value format_map(const Value& self, const Arguments& arguments) {
  const auto [mapping] = arguments.bind("mapping");
  spend_steps(length(mapping));
  return brace_format(self, {{}, mapping.dict()});
}

std::size_t room_in(const Value& width, const Value& self) {
  return std::cmp_greater(width.integer(), length(self)) ? static_cast<std::size_t>(width.integer()) - length(self) : 0;
}

// Fills on that side.
template <Side side>
Value justify(const Value& self, const Arguments& arguments) {
  const auto [width, given_fill] = arguments.bind("width", "fillchar");
  const Value fill = given_fill.is_undefined() ? Value(" ", Origin::trusted) : given_fill;
  if (count_characters(fill.string()) != 1) fault("the fill must be one character");
  const std::size_t room = room_in(width, self);
  std::size_t left = side == Side::left ? room : 0;
  if (side == Side::both) left = (room + static_cast<std::size_t>(width.integer() & 1)) / 2;
  return padded(self.text(), left, room - left, fill.text());
}

Value zfill(const Value& self, const Arguments& arguments) {
  const auto [width] = arguments.bind("width");
  const std::size_t sign = self.string().starts_with('+') || self.string().starts_with('-') ? 1 : 0;
  TextBuilder out;
  out.add(self.text(), {0, sign});
  out.add(padded(part(self.text(), {sign, self.text().size()}), room_in(width, self), 0, {"0", Origin::trusted}));
  return out.take();
}

Value expandtabs(const Value& self, const Arguments& arguments) {
  const auto [tabsize] = arguments.bind("tabsize");
  const auto size = static_cast<std::size_t>(std::max<std::int64_t>(tabsize.integer_or(8), 0));
  check_text_size(size);
  std::size_t column = 0;
  return rewritten(self.text(), [&](const Character& c) -> std::optional<std::string> {
    if (c.code == '\t') return std::string(size == 0 ? 0 : size - (std::exchange(column, 0) % size), ' ');
    column = c.code == '\n' || c.code == '\r' ? 0 : column + 1;
    return std::nullopt;
  });
}

// A table's keys are the numbers of characters.
Value table_key(const Value& key) {
  if (!key.is_text()) return key.integer();
  if (length(key) != 1) fault("a key of `maketrans` must be one character");
  return std::uint32_t{character_at(key.string(), 0).code};
}

Value maketrans(const Value& /*self*/, const Arguments& arguments) {
  const auto [from, to, dropped] = arguments.bind("x", "y", "z");
  Dict table;
  if (to.is_undefined()) {
    for (const auto& [key, value] : from.dict().entries()) table.set(table_key(key), value);
    return table;
  }
  const Items targets = unpack(to, length(from));
  for (std::size_t i = 0; const Value& key : iterate(from)) table.set(table_key(key), table_key(targets[i++]));
  for (const Value& key : iterate(dropped)) table.set(table_key(key), Value::none());
  return table;
}

Value translate(const Value& self, const Arguments& arguments) {
  const auto [table] = arguments.bind("table");
  TextBuilder out;
  for (const Value& character : iterate(self)) {
    const Value* found = table.dict().find(table_key(character));
    if (found == nullptr || found->is_text()) {
      out.add((found == nullptr ? character : *found).text());
    } else if (!found->is_none()) {
      out.add(encode_character(found->integer()), Origin::user);  // numbers have no origin, and this may be a user's
    }
  }
  return out.take();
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
  return is_letter(code) || is_numeric(code);
}

bool is_ascii(char32_t code) {
  return code < 0x80;
}

template <bool (*matches)(char32_t), bool if_empty = false>
Value consists_of(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return (if_empty || self.truthy()) && count_matching(self.string(), matches) == length(self);
}

template <bool (*wanted)(char32_t), bool (*unwanted)(char32_t)>
Value has_only_case(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return count_matching(self.string(), wanted) > 0 && count_matching(self.string(), unwanted) == 0;
}

Value istitle(const Value& self, const Arguments& arguments) {
  return recase<Casing::python_title>(self, arguments).string() == self.string() &&
         count_matching(self.string(), is_upper) > 0;
}

Value isidentifier(const Value& self, const Arguments& arguments) {
  return consists_of<is_word_character>(self, arguments).truthy() && !is_numeric(character_at(self.string(), 0).code);
}

}  // namespace

std::span<const Builtin> string_methods() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"capitalize", recase<Casing::sentence>},
      {"casefold", recase<Casing::folded>},
      {"center", justify<Side::both>},
      {"count", count_substrings},
      {"endswith", is_affixed<Side::right>},
      {"expandtabs", expandtabs},
      {"find", find<Side::left>},
      {"format", format},
      {"format_map", format_map},
      {"index", find_or_fail<Side::left>},
      {"isalnum", consists_of<is_alphanumeric>},
      {"isalpha", consists_of<is_letter>},
      {"isascii", consists_of<is_ascii, true>},
      {"isdecimal", consists_of<is_digit>},
      {"isdigit", consists_of<is_digit>},
      {"isidentifier", isidentifier},
      {"islower", has_only_case<is_lower, is_upper>},
      {"isnumeric", consists_of<is_numeric>},
      {"isprintable", consists_of<is_printable, true>},
      {"isspace", consists_of<is_space>},
      {"istitle", istitle},
      {"isupper", has_only_case<is_upper, is_lower>},
      {"join", join},
      {"ljust", justify<Side::right>},
      {"lower", recase<Casing::lower>},
      {"lstrip", strip<Side::left>},
      {"maketrans", maketrans},
      {"partition", partition<Side::left>},
      {"removeprefix", remove_affix<Side::left>},
      {"removesuffix", remove_affix<Side::right>},
      {"replace", replace_substrings},
      {"rfind", find<Side::right>},
      {"rindex", find_or_fail<Side::right>},
      {"rjust", justify<Side::left>},
      {"rpartition", partition<Side::right>},
      {"rsplit", split_from<Side::right>},
      {"rstrip", strip<Side::right>},
      {"split", split_from<Side::left>},
      {"splitlines", splitlines},
      {"startswith", is_affixed<Side::left>},
      {"strip", strip<Side::both>},
      {"swapcase", recase<Casing::swapped>},
      {"title", recase<Casing::python_title>},
      {"translate", translate},
      {"upper", recase<Casing::upper>},
      {"zfill", zfill},
  });
  return kTable;
}

}  // namespace scoria::jinja
