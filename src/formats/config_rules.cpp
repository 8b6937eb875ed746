#include "formats/config_rules.hpp"

#include <cmath>

#include "base/error.hpp"

namespace scoria {
namespace {

[[noreturn]] void fail_inconsistent(std::string_view origin, std::string_view fault) {
  fail(ErrorKind::bad_file, "The sizes in {} do not fit together: {}. Correct them, or download the file again.",
       origin, fault);
}

}  // namespace

void complete_sizes(ModelConfig& config, std::string_view origin) {
  if (config.ffn_width == 0) config.ffn_width = 4 * config.width;
  if (config.kv_heads == 0) config.kv_heads = config.heads;
  if (config.heads % config.kv_heads != 0) {
    fail_inconsistent(origin, fmt::format("{} heads cannot share {} key-value heads", config.heads, config.kv_heads));
  }
  if (config.head_dim == 0) {
    config.head_dim = config.width / config.heads;
    if (config.width % config.heads != 0 || config.head_dim > kMaxHeadDim) {
      fail_inconsistent(origin, fmt::format("a width of {} does not split into {} heads of at most {}", config.width,
                                            config.heads, kMaxHeadDim));
    }
  }
  config.attention_scale = static_cast<float>(1 / std::sqrt(config.head_dim));
}

std::vector<double> rope_frequencies(double base, int head_dim, std::string_view origin) {
  if (head_dim % 2 != 0) fail_inconsistent(origin, fmt::format("RoPE cannot pair up a head of {}", head_dim));
  std::vector<double> frequencies;
  for (int i = 0; i < head_dim; i += 2) frequencies.push_back(std::pow(base, -static_cast<double>(i) / head_dim));
  return frequencies;
}

}  // namespace scoria
