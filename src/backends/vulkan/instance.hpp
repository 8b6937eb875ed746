#pragma once

#include <memory>

#include "backends/vulkan/api.hpp"
#include "backends/vulkan/vulkan_backend.hpp"

namespace scoria::vulkan {

// The loader and a Vulkan instance. Throws if there is no loader or no driver.
class Instance {
 public:
  // With a handler, runs the validation layer, synchronization checks included, and throws if it is not installed.
  explicit Instance(ValidationHandler on_message = {});
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() = default;

  // One for the whole process, since starting the drivers takes tenths of a second.
  static std::shared_ptr<const Instance> shared();

  const vk::raii::Instance& handle() const { return instance_; }
  std::uint32_t api_version() const { return api_version_; }
  std::vector<vk::raii::PhysicalDevice> devices() const { return instance_.enumeratePhysicalDevices(); }

 private:
  ValidationHandler on_message_;
  vk::raii::Context context_;
  std::uint32_t api_version_;
  vk::raii::Instance instance_ = nullptr;
  vk::raii::DebugUtilsMessengerEXT messenger_ = nullptr;
};

}  // namespace scoria::vulkan
