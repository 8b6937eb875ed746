#include "selftest/selftest.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "base/ascii.hpp"
#include "base/error.hpp"
#include "selftest/cases.hpp"
#include "selftest/judge.hpp"
#include "selftest/observe.hpp"

namespace scoria::selftest {
namespace {

Cases matching_cases(std::string_view filter) {
  Cases cases;
  for (const auto add :
       {add_product_cases, add_fusion_cases, add_norm_cases, add_pointwise_cases, add_attention_cases, add_expert_cases,
        add_recurrent_cases, add_sampler_cases, add_range_cases, add_int8_cache_cases}) {
    add(cases);
  }
  const std::string wanted = ascii_lowercase(filter);
  std::erase_if(cases, [&](const Case& each) { return ascii_lowercase(each.name).find(wanted) == std::string::npos; });
  return cases;
}

Result run_case(Backend& backend, const Scenario& scenario, bool fused, Arithmetic arithmetic, bool int8_cache) {
  try {
    return judge(scenario, observe(backend, scenario, fused), arithmetic, int8_cache);
  } catch (const Error& error) {
    return {.error = std::numeric_limits<double>::infinity(), .detail = error.what()};
  }
}

}  // namespace

void add_for_each_shape(Cases& cases, std::string_view name, const std::function<void(Scenario&)>& write) {
  for (const NamedShape& named : kShapes) {
    cases.push_back({fmt::format("{}/{}", name, named.name), [=](Scenario& scenario) {
                       write(scenario);
                       scenario.add_usual_steps(named.shape);
                     }});
  }
}

void add_fused_and_separate(Cases& cases, std::string_view name, const std::function<void(Scenario&)>& write) {
  cases.push_back({.name = fmt::format("{}/fused", name), .write = write});
  cases.push_back({.name = fmt::format("{}/separate", name), .write = write, .fused = false});
}

std::vector<std::string> case_names(std::string_view filter) {
  std::vector<std::string> names;
  for (const Case& match : matching_cases(filter)) names.push_back(match.name);
  return names;
}

std::vector<Result> run(const Subject& subject, std::string_view filter,
                        const std::function<void(const Result&)>& report) {
  return run_named(subject, case_names(filter), report);
}

std::vector<Result> run_named(const Subject& subject, std::span<const std::string> names,
                              const std::function<void(const Result&)>& report) {
  std::deque<Scenario> scenarios;                     // they outlive the back ends, which know their weights by address
  std::map<bool, std::unique_ptr<Backend>> backends;  // by CacheShape::int8
  std::vector<Result> results;
  for (const Case& next : matching_cases("")) {
    if (std::ranges::find(names, next.name) == names.end()) continue;
    Scenario& scenario = scenarios.emplace_back(next.name, static_cast<int>(scenarios.size()));
    next.write(scenario);
    CacheShape cache = kCache;
    cache.int8 = subject.precision == Precision::fast && next.name.starts_with(kInt8Cases);
    std::unique_ptr<Backend>& backend = backends[cache.int8];
    if (!backend) backend = subject.make_backend(cache, subject.precision);
    Result& result = results.emplace_back(run_case(*backend, scenario, next.fused, subject.arithmetic, cache.int8));
    result.name = next.name;
    if (report) report(result);
  }
  return results;
}

}  // namespace scoria::selftest
