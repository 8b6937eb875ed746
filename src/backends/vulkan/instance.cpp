#include "backends/vulkan/instance.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "backends/vulkan/loader.hpp"
#include "base/error.hpp"

namespace scoria::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

PFN_vkGetInstanceProcAddr open_loader() {
  void* const entry = find_in_loader("vkGetInstanceProcAddr");
  if (entry == nullptr) fail(ErrorKind::not_found, "the Vulkan loader ({}) is not installed", kLoader);
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

std::uint32_t usable_version(const vk::raii::Context& context) {
  const bool knows_versions = context.getDispatcher()->vkEnumerateInstanceVersion != nullptr;
  const std::uint32_t version = knows_versions ? context.enumerateInstanceVersion() : vk::ApiVersion10;
  if (version < vk::ApiVersion12) fail(ErrorKind::unsupported, "the Vulkan loader is older than version 1.2");
  return std::min(version, vk::ApiVersion13);
}

vk::Bool32 VKAPI_CALL forward_message(vk::DebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                      vk::DebugUtilsMessageTypeFlagsEXT /*type*/,
                                      const vk::DebugUtilsMessengerCallbackDataEXT* data, void* handler) {
  (*static_cast<ValidationHandler*>(handler))(data->pMessage);
  return vk::False;
}

vk::LayerSettingEXT switched_on(const char* setting) {
  static constexpr vk::Bool32 kOn = vk::True;
  return {.pLayerName = kValidationLayer,
          .pSettingName = setting,
          .type = vk::LayerSettingTypeEXT::eBool32,
          .valueCount = 1,
          .pValues = &kOn};
}

}  // namespace

Instance::Instance(ValidationHandler on_message)
    : on_message_(std::move(on_message)), context_(open_loader()), api_version_(usable_version(context_)) {
  const vk::ApplicationInfo application{.pApplicationName = "scoria", .apiVersion = api_version_};
  vk::InstanceCreateInfo info{.pApplicationInfo = &application};
  std::vector<const char*> extensions;

  for (const vk::ExtensionProperties& extension : context_.enumerateInstanceExtensionProperties()) {
    if (std::string_view(extension.extensionName) != vk::KHRPortabilityEnumerationExtensionName) continue;
    extensions.push_back(vk::KHRPortabilityEnumerationExtensionName);
    info.flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
  }

  // Without the second, the layer does not look at what shaders read and write.
  const std::array settings{switched_on("validate_sync"), switched_on("syncval_shader_accesses_heuristic")};
  const vk::LayerSettingsCreateInfoEXT layer_settings{.settingCount = count_of(settings), .pSettings = settings.data()};
  if (on_message_) {
    extensions.insert(extensions.end(), {vk::EXTDebugUtilsExtensionName, vk::EXTLayerSettingsExtensionName});
    info.pNext = &layer_settings;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
  }
  info.enabledExtensionCount = count_of(extensions);
  info.ppEnabledExtensionNames = extensions.data();

  try {
    instance_ = vk::raii::Instance(context_, info);
  } catch (const vk::IncompatibleDriverError&) {
    fail(ErrorKind::not_found, "no Vulkan driver is installed");
  } catch (const vk::LayerNotPresentError&) {
    fail(ErrorKind::not_found, "the layer {} is not installed", kValidationLayer);
  }

  if (!on_message_) return;
  using Severity = vk::DebugUtilsMessageSeverityFlagBitsEXT;
  using Type = vk::DebugUtilsMessageTypeFlagBitsEXT;
  messenger_ = instance_.createDebugUtilsMessengerEXT({.messageSeverity = Severity::eWarning | Severity::eError,
                                                       .messageType = Type::eValidation | Type::ePerformance,
                                                       .pfnUserCallback = forward_message,
                                                       .pUserData = &on_message_});
}

std::shared_ptr<const Instance> Instance::shared() {
  // Never destroyed: at exit a driver's own destructors may have run first.
  static const auto* const instance = new std::shared_ptr<const Instance>(std::make_shared<Instance>());
  return *instance;
}

}  // namespace scoria::vulkan
