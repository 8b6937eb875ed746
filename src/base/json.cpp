#include "base/json.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

// The library's own builder searches an object for each new key, and copies its members whenever it grows. This one
// collects the members first, and builds the object once.
class Builder {
 public:
  Builder(std::string_view text, std::string_view origin, ErrorKind kind) : text_(text), origin_(origin), kind_(kind) {}

  Json take_document() { return std::move(values_.back()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*spelling*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool binary(Json::binary_t& value) { return add(std::move(value)); }
  bool key(std::string& key) { return add(key); }
  bool start_array(std::size_t /*size*/) { return open(); }
  bool start_object(std::size_t /*size*/) { return open(); }

  bool end_array() {
    const auto first = values_.begin() + starts_.back();
    return close(Json::array_t(std::make_move_iterator(first), std::make_move_iterator(values_.end())));
  }

  bool end_object() {
    const auto first = values_.begin() + starts_.back();
    Json::object_t members;
    members.reserve(static_cast<std::size_t>(values_.end() - first) / 2);
    std::unordered_map<std::string_view, Json*> places(members.capacity());
    for (auto key = first; key != values_.end(); key += 2) {
      const auto& name = key->get_ref<const std::string&>();
      Json*& place = places[name];
      if (place == nullptr) place = &members.emplace_back(name, nullptr).second;
      *place = std::move(key[1]);
    }
    return close(std::move(members));
  }

  [[noreturn]] bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                                const Json::exception& /*error*/) {
    if (text_.find_first_not_of(" \t\r\n") == std::string_view::npos) {
      fail(kind_, "{} is empty, but should hold JSON.", origin_);
    }
    if (bytes_read > text_.size()) fail(kind_, "{} is cut off: it ends in the middle of its JSON.", origin_);
    constexpr std::size_t kContext = 20;
    const std::size_t offset = std::max<std::size_t>(bytes_read, 1) - 1;
    const std::string_view before = text_.substr(0, offset);
    const std::size_t column = offset - (before.rfind('\n') + 1);
    const std::size_t lead = std::min(column, kContext);
    fail(kind_, "{} is not valid JSON. Correct line {}, column {}, near {}.", origin_,
         std::ranges::count(before, '\n') + 1, column + 1, in_quotes(text_.substr(offset - lead, lead + kContext)));
  }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (std::ssize(starts_) == kMaxJsonDepth) {
      fail(kind_, "{} nests its JSON more than {} levels deep. Make it flatter.", origin_, kMaxJsonDepth);
    }
    starts_.push_back(std::ssize(values_));
    return true;
  }

  bool close(Json container) {
    values_.erase(values_.begin() + starts_.back(), values_.end());
    starts_.pop_back();
    return add(std::move(container));
  }

  std::string_view text_;
  std::string_view origin_;
  ErrorKind kind_;
  std::vector<Json> values_;            // what the open containers hold so far; an object's keys and values take turns
  std::vector<std::ptrdiff_t> starts_;  // where each open container begins in values_
};

}  // namespace

Json parse_json(std::string_view text, std::string_view origin, ErrorKind kind) {
  Builder builder(text, origin, kind);
  Json::sax_parse(text, &builder);
  return builder.take_document();
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace scoria
