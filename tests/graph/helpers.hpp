#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <scoria/error.hpp>

#include "graph/graph.hpp"

namespace scoria {

inline Weight zeros(int rows, int cols, const char* type = "F32") {
  return make_weight("w", weight_type(type), rows, cols, std::vector<float>(static_cast<std::size_t>(rows) * cols));
}

inline void expect_refusal(const std::function<void()>& action, std::string_view words) {
  try {
    action();
    ADD_FAILURE() << "no error with: " << words;
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find(words), std::string_view::npos) << error.what();
  }
}

}  // namespace scoria
