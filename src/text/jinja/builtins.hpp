// Filters, tests and methods. Each is a function and a row in its file's table.
#pragma once

#include <span>
#include <string_view>

#include "text/jinja/arguments.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

struct Builtin {
  std::string_view name;
  Value (*call)(const Value& self, const Arguments& arguments);
};

std::span<const Builtin> scalar_filters();
std::span<const Builtin> sequence_filters();
std::span<const Builtin> layout_filters();
std::span<const Builtin> markup_filters();
std::span<const Builtin> tests();
std::span<const Builtin> string_methods();
std::span<const Builtin> list_methods();
std::span<const Builtin> dict_methods();

bool has_filter(std::string_view name);
bool has_test(std::string_view name);

// These throw a Fault for an unknown name.
Value apply_filter(std::string_view name, const Value& self, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& self, const Arguments& arguments);

// `self.name` as a function, or undefined if there is no such method.
Value bind_method(const Value& self, std::string_view name);

}  // namespace scoria::jinja
