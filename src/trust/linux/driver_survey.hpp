#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace scoria::trust {

struct DriverSurvey {
  std::vector<std::string> devices;
  std::vector<std::filesystem::path> libraries;  // all that are loaded once the devices have been listed
};

// Calls `list_devices` in a child process. Empty if that fails.
DriverSurvey survey_drivers(const std::function<std::vector<std::string>()>& list_devices);

}  // namespace scoria::trust
