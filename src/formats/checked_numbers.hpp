// Numbers with their ranges checked, from JsonFields or GgufMetadata alike. An absent key gives nothing.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>

namespace scoria {

template <typename Fields>
std::optional<int> integer_in(const Fields& fields, std::string_view key, int low, int high) {
  const auto value = fields.integer(key);
  if (!value) return std::nullopt;
  if (*value < low || *value > high) fields.reject(key, fmt::format("from {} to {}", low, high));
  return static_cast<int>(*value);
}

template <typename Fields>
std::optional<double> number_in(const Fields& fields, std::string_view key, double low, double high) {
  const auto value = fields.number(key);
  if (!value) return std::nullopt;
  // GGUF holds floats, and a bound that has been written as one must still pass.
  const double lowest = std::min<double>(low, static_cast<float>(low));
  const double highest = std::max<double>(high, static_cast<float>(high));
  const bool in_range = *value >= lowest && *value <= highest;  // false for NaN
  if (!in_range) fields.reject(key, fmt::format("from {} to {}", low, high));
  return value;
}

template <typename Fields>
int required_size(const Fields& fields, std::string_view key, int limit) {
  const auto size = integer_in(fields, key, 1, limit);
  if (!size) fields.reject(key, "a size");
  return *size;
}

template <typename Fields>
double required_number(const Fields& fields, std::string_view key, double low, double high) {
  const auto number = number_in(fields, key, low, high);
  if (!number) fields.reject(key, "a number");
  return *number;
}

}  // namespace scoria
