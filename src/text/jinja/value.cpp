#include "text/jinja/value.hpp"

#include <algorithm>
#include <span>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/text_builder.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kAllocationSteps = 3;  // for the shared block of a text, a list or a dict's entry
constexpr std::size_t kScannedKeys = 8;      // most dicts have no more, and so need no index

// Bounded depth is what lets values be printed, compared and destroyed by recursion.
int depth_around(const Value& item) {
  if (item.depth() >= kMaxValueDepth) fault("lists and dicts nest more than {} deep", kMaxValueDepth);
  return item.depth() + 1;
}

bool equal_dicts(const Dict& a, const Dict& b) {
  return a.entries().size() == b.entries().size() && std::ranges::all_of(a.entries(), [&](const Dict::Entry& entry) {
           const Value* other = b.find(entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

// Both are of one kind.
bool equal_lists(const Value& a, const Value& b) {
  if (a.is_sequence()) return std::ranges::equal(a.items(), b.items(), equal);
  if (a.is_list(ListKind::generator) || a.is_list(ListKind::dict_values)) return &a.items() == &b.items();
  return std::ranges::is_permutation(a.items(), b.items(), equal);
}

}  // namespace

struct Value::List {
  Items items;
  ListKind kind;
  int depth;
  HeldMemory memory{sizeof(List) + (items.capacity() * sizeof(Value))};
  mutable std::size_t read = 0;  // of a generator, which never leaves the rendering that made it
};

Value Value::undefined(std::string_view name) {
  spend_bytes(name.size() + kBytesPerStep);
  Value value;
  value.data_ = Undefined{std::make_shared<const TextBuilder>(MarkedText(std::string(name), Origin::trusted))};
  return value;
}

Value Value::none() {
  Value value;
  value.data_ = None{};
  return value;
}

Value::Value(MarkedText text) {
  spend_steps(kAllocationSteps);
  data_ = std::make_shared<TextBuilder>(std::move(text));
}

Value::Value(std::string_view text, Origin origin) : Value(MarkedText(std::string(text), origin)) {
  spend_bytes(text.size());
}

Value::Value(Items items, ListKind kind) {
  spend_steps(kAllocationSteps + items.size());
  int depth = 1;
  for (const Value& item : items) depth = std::max(depth, depth_around(item));
  data_ = std::make_shared<List>(List{std::move(items), kind, depth});
}

Value::Value(Dict dict) : data_(std::make_shared<const Dict>(std::move(dict))) {
  spend_steps(kAllocationSteps);
}

std::int64_t Value::integer() const {
  if (!is_integer()) reject("an integer");
  return is_bool() ? static_cast<std::int64_t>(std::get<bool>(data_)) : std::get<std::int64_t>(data_);
}

double Value::number() const {
  if (!is_number()) reject("a number");
  return is_float() ? std::get<double>(data_) : static_cast<double>(integer());
}

const std::shared_ptr<TextBuilder>& Value::shared_text() const {
  if (!is_text()) reject("a string");
  return is_markup() ? std::get<Markup>(data_).text : std::get<std::shared_ptr<TextBuilder>>(data_);
}

const MarkedText& Value::text() const {
  return shared_text()->text();
}

Value Value::with_markup(bool markup) const {
  Value value;
  if (markup) {
    value.data_ = Markup{shared_text()};
  } else {
    value.data_ = shared_text();
  }
  return value;
}

const Value::List& Value::list() const {
  if (!is_list()) reject("a list");
  return *std::get<std::shared_ptr<List>>(data_);
}

const Items& Value::items() const {
  return list().items;
}

Items Value::read_items(std::size_t count) const {
  const std::span<const Value> unread = std::span(items()).subspan(list().read);
  const std::span<const Value> taken = unread.first(std::min(count, unread.size()));
  spend_steps(taken.size());
  if (list_kind() == ListKind::generator) list().read += taken.size();
  return {taken.begin(), taken.end()};
}

bool Value::try_append(const Value& more) {
  if (const auto* text = std::get_if<std::shared_ptr<TextBuilder>>(&data_)) {
    if (text->use_count() > 1 || !more.is_text() || more.is_markup()) return false;
    (*text)->add(more.text());
    return true;
  }
  if (!is_list(ListKind::list) || !more.is_list(ListKind::list)) return false;
  const auto& own = std::get<std::shared_ptr<List>>(data_);
  if (own.use_count() > 1) return false;
  spend_steps(more.items().size());
  own->memory.add(more.items().size() * sizeof(Value));
  own->items.insert(own->items.end(), more.items().begin(), more.items().end());
  own->depth = std::max(own->depth, more.depth());
  return true;
}

ListKind Value::list_kind() const {
  return list().kind;
}

const Dict& Value::dict() const {
  if (!is_dict()) reject("a dict");
  return *std::get<std::shared_ptr<const Dict>>(data_);
}

Object* Value::object() const {
  const auto* object = std::get_if<std::shared_ptr<Object>>(&data_);
  return object != nullptr ? object->get() : nullptr;
}

std::optional<std::string_view> Value::optional_string() const {
  if (is_absent()) return std::nullopt;
  return string();
}

bool Value::truthy() const {
  if (is_number()) return number() != 0;
  if (is_text()) return !text().empty();
  if (is_list()) return !items().empty() || list_kind() == ListKind::generator;
  if (is_dict()) return !dict().entries().empty();
  return !is_absent();
}

std::string_view Value::type_name() const {
  if (is_undefined()) return "an undefined value";
  if (is_none()) return "none";
  if (is_bool()) return "a boolean";
  if (is_integer()) return "an integer";
  if (is_float()) return "a float";
  if (is_text()) return "a string";
  if (is_sequence()) return list_kind() == ListKind::tuple ? "a tuple" : "a list";
  if (is_list()) return list_kind() == ListKind::generator ? "a generator" : "a view of a dict";
  return is_dict() ? "a dict" : object()->type_name();
}

int Value::depth() const {
  if (is_list()) return list().depth;
  if (is_dict()) return dict().depth();
  return object() != nullptr ? object()->depth() : 0;
}

void Value::require_defined() const {
  if (!is_undefined()) return;
  const auto& name = std::get<Undefined>(data_).name;
  fault("{} is undefined", name ? in_quotes(name->text().text()) : "a value");
}

void Value::reject(std::string_view expected) const {
  require_defined();
  fault("expected {}, but got {}", expected, type_name());
}

bool equal(const Value& a, const Value& b) {
  spend_steps(1);
  if (a.is_integer() && b.is_integer()) return a.integer() == b.integer();
  if (a.is_number() && b.is_number()) return a.number() == b.number();
  if (a.is_text() && b.is_text()) {
    spend_bytes(std::min(a.text().size(), b.text().size()));
    return a.string() == b.string();
  }
  if (a.is_list() && b.is_list(a.list_kind())) return equal_lists(a, b);
  if (a.is_dict() && b.is_dict()) return equal_dicts(a.dict(), b.dict());
  if (a.object() != nullptr) return a.object() == b.object();
  return (a.is_none() && b.is_none()) || (a.is_undefined() && b.is_undefined());
}

bool can_be_key(const Value& value) {
  return !value.is_dict() && !value.is_list(ListKind::list) && !value.is_list(ListKind::dict_keys) &&
         !value.is_list(ListKind::dict_items);
}

void Dict::set(const Value& key, Value value) {
  depth_ = std::max({depth_, depth_around(key), depth_around(value)});
  if (const auto at = position(key)) {
    entries_[*at].second = std::move(value);
    return;
  }
  spend_steps(kAllocationSteps);
  memory_.add(kEntryBytes);
  if (key.is_text() && entries_.size() >= kScannedKeys) later_text_keys_.emplace(key.string(), entries_.size());
  entries_.emplace_back(key, std::move(value));
}

const Value* Dict::find(const Value& key) const {
  const auto at = position(key);
  return at ? &entries_[*at].second : nullptr;
}

const Value* Dict::find(std::string_view key) const {
  const auto at = position(key);
  return at ? &entries_[*at].second : nullptr;
}

std::optional<std::size_t> Dict::position(const Value& key) const {
  if (key.is_text()) return position(std::string_view(key.string()));
  if (!can_be_key(key)) fault("{} cannot be a key", key.type_name());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (equal(entries_[i].first, key)) return i;
  }
  return std::nullopt;
}

std::optional<std::size_t> Dict::position(std::string_view key) const {
  spend_bytes(key.size());
  for (std::size_t i = 0; i < std::min(entries_.size(), kScannedKeys); ++i) {
    if (const Value& own = entries_[i].first; own.is_text() && own.string() == key) return i;
  }
  const auto found = later_text_keys_.find(key);
  if (found == later_text_keys_.end()) return std::nullopt;
  return found->second;
}

}  // namespace scoria::jinja
