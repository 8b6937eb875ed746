#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>

#include "backends/vulkan/vulkan_backend.hpp"
#include "selftest/selftest.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::vulkan {

// Runs the first Vulkan device under the validation layer, with a home of its own. Any message fails the test.
class Validated : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceList list = list_devices();
    if (list.devices.empty()) GTEST_SKIP() << list.problem;
    device_ = list.devices.front();
    test::set_scoria_home(home_.path());
  }

  void TearDown() override {
    for (const std::string& message : take_messages()) ADD_FAILURE() << message;
  }

  bool has(Tier tier) const { return std::ranges::find(device_.tiers, tier) != device_.tiers.end(); }
  const DeviceInfo& device() const { return device_; }
  const std::filesystem::path& home() const { return home_.path(); }

  // For tests that are to run on any GPU's host, which may lack the layer. The cross build has none.
  virtual bool validates() const { return !kIsWindows; }

  std::unique_ptr<Backend> open(Options options) {
    if (!validates()) return make_backend(options);
    options.on_validation_message = [this](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      messages_.push_back(message);
    };
    return make_backend(options);
  }

  std::vector<std::string> take_messages() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(messages_, {});
  }

  // Expects the self-test's cases to pass, and returns the names of the kernels that they ran.
  std::set<std::string> expect_cases_pass(Options options, std::string_view filter) {
    return expect_cases_pass(std::move(options), selftest::case_names(filter));
  }

  std::set<std::string> expect_cases_pass(Options options, const std::vector<std::string>& names) {
    const auto make = [&](const CacheShape& cache, Precision /*in the options*/) {
      options.cache = cache;
      return open(options);
    };
    const selftest::Arithmetic arithmetic = selftest::arithmetic_of(*options.tier, options.precision);
    std::set<std::string> kernels;
    const std::vector<selftest::Result> results =
        selftest::run_named({.make_backend = make, .precision = options.precision, .arithmetic = arithmetic}, names);
    EXPECT_FALSE(results.empty());
    for (const selftest::Result& result : results) {
      EXPECT_LE(result.error, result.bound) << result.name << ": " << result.detail;
      kernels.merge(kernels_in(result));
    }
    return kernels;
  }

  static std::set<std::string> kernels_in(const selftest::Result& result) {
    std::set<std::string> kernels;
    for (const std::string& label : result.kernels) kernels.insert(label.substr(0, label.find(' ')));
    return kernels;
  }

 private:
  DeviceInfo device_;
  test::TemporaryFolder home_;
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace scoria::vulkan
