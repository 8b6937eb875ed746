#include "text/jinja/globals.hpp"

#include <array>
#include <cstdint>
#include <ctime>

#include "base/display.hpp"
#include "text/jinja/clock.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

Value range(const Arguments& arguments) {
  const auto [first, second, third] = arguments.bind("start", "stop", "step");
  const bool has_start = arguments.positional.size() > 1;
  const std::int64_t stop = (has_start ? second : first).integer();
  const std::int64_t step = third.integer_or(1);
  if (step == 0) fault("a range's step is zero");
  Items numbers;
  for (std::int64_t i = has_start ? first.integer() : 0; step > 0 ? i < stop : i > stop;) {
    if (numbers.size() == kMaxRangeLength) fault("a range has more than {} numbers", kMaxRangeLength);
    numbers.emplace_back(i);
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return numbers;
}

Value dict(const Arguments& arguments) {
  if (arguments.positional.size() > 1) fault("expected one dict or list of pairs, but got more");
  Dict result;
  for (const Value& source : arguments.positional) {
    for (const Value& pair : source.is_dict() ? pairs(source.dict()) : iterate(source)) {
      const Items both = unpack(pair, 2);
      result.set(both[0], both[1]);
    }
  }
  for (const auto& [key, value] : arguments.named.entries()) result.set(key, value);
  return result;
}

Value cycler(const Arguments& arguments) {
  if (arguments.positional.empty()) fault("a cycler needs values to cycle through");
  return {std::make_shared<Cycler>(arguments.positional)};
}

// A function that gives nothing the first time, and then the separator.
Value joiner(const Arguments& arguments) {
  const auto [given] = arguments.bind("sep");
  const Value separator = given.is_undefined() ? Value(", ", Origin::trusted) : to_text(given);
  return make_function([separator, used = false](const Arguments& none) mutable {
    none.bind();
    return std::exchange(used, true) ? separator : MarkedText();
  });
}

Value raise_exception(const Arguments& arguments) {
  const auto [message] = arguments.bind("message");
  throw Refusal(in_quotes(to_text(message).string()));
}

Value strftime_now(const Arguments& arguments) {
  const auto [format] = arguments.bind("format");
  std::array<char, 1024> text{};
  spend_bytes(format.text().size() + text.size());
  const std::tm local = template_time();
  const std::size_t size = std::strftime(text.data(), text.size(), format.string().c_str(), &local);
  if (size == 0 && format.truthy()) fault("a date must take 1 to {} bytes", text.size() - 1);
  return {std::string_view(text.data(), size), format.text().origin()};
}

}  // namespace

Globals::Globals() {
  scope_.set("cycler", make_function(cycler));
  scope_.set("dict", make_function(dict));
  scope_.set("joiner", make_function(joiner));
  scope_.set("namespace", make_function(std::bind_front(&Globals::make_namespace, this)));
  scope_.set("raise_exception", make_function(raise_exception));
  scope_.set("range", make_function(range));
  scope_.set("strftime_now", make_function(strftime_now));
}

Globals::~Globals() {
  for (const auto& space : namespaces_) space->clear();
}

Value Globals::make_namespace(const Arguments& arguments) {
  const Value attributes = dict(arguments);
  const auto space = namespaces_.emplace_back(std::make_shared<Namespace>());
  for (const auto& [name, value] : attributes.dict().entries()) space->set(name.string(), value);
  return {space};
}

}  // namespace scoria::jinja
