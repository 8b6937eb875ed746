#pragma once

#include <scoria/scoria.hpp>
#include <string_view>

inline scoria::EngineOptions::Backend backend_named(std::string_view name) {
  using Backend = scoria::EngineOptions::Backend;
  if (name == "auto") return Backend::automatic;
  if (name == "cpu") return Backend::cpu;
  if (name == "vulkan") return Backend::vulkan;
  throw scoria::Error(scoria::ErrorKind::invalid_argument, "The back end must be auto, cpu or vulkan.");
}
