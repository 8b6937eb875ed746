#pragma once

#include <array>
#include <span>
#include <string_view>

#include "text/jinja/value.hpp"

namespace scoria::jinja {

// What a call passes.
struct Arguments {
  Items positional;
  Dict named;

  // One value for each parameter, undefined where none was passed: `auto [width, first] = bind("width", "first")`.
  // Throws a Fault if an argument fits no parameter.
  template <typename... Names>
  std::array<Value, sizeof...(Names)> bind(Names... names) const {
    std::array<Value, sizeof...(Names)> values;
    bind_to(std::array<std::string_view, sizeof...(Names)>{names...}, values);
    return values;
  }

  // Those after the first `count` positional ones.
  Arguments after(std::size_t count) const;

 private:
  void bind_to(std::span<const std::string_view> names, std::span<Value> values) const;
};

}  // namespace scoria::jinja
