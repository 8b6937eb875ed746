// The tiles that tuning has found best, kept in a file for each device and driver:
//
//   {"version": 1, "device": "...", "tiles": {"KERNEL SHAPE": "TILE", ...}}
//
// A stored tile is only ever compared with the candidates, so no file can make a kernel run with one that does not fit.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "backends/vulkan/capabilities.hpp"

namespace scoria::vulkan {

class Winners {
 public:
  using Tiles = std::map<std::string, std::string>;

  // A file that cannot be read gives a warning, and no winners.
  explicit Winners(const Capabilities& caps);

  const Tiles& tiles() const { return tiles_; }
  // Null if there is none.
  const std::string* find(const std::string& choice) const;
  // Whether it was set by this process.
  bool is_fresh(const std::string& choice) const { return fresh_.contains(choice); }

  void set(const std::string& choice, std::string tile);
  // Keeps what other processes have stored meanwhile. Throws if the file cannot be written.
  void save() const;

 private:
  std::string device_;
  std::filesystem::path path_;
  Tiles tiles_;
  std::set<std::string> fresh_;
};

}  // namespace scoria::vulkan
