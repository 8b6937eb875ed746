// scoria quantize: writes a 16- or 32-bit model as a GGUF file with smaller weights.
#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"
#include "cli/progress_bar.hpp"
#include "cli/size_argument.hpp"
#include "quantize/gguf_export.hpp"

namespace scoria::cli {
namespace {

constexpr std::string_view kUsualRecipe = "q4_k_m";

class QuantizeCommand final : public Command {
 public:
  Parameters parameters() override {
    return {model_.parameter(),
            {"OUT", &out_, "The GGUF file to write"},
            {"--quant", &quant_, "q4_k_m (the default), q8_0, another preset, auto, or the path of a recipe file"},
            {"--size", &size_, "For auto, which it implies: the most that the file may take, such as 5G"},
            {.name = "--threads", .target = &threads_, .help = "Threads; by default one for each core", .minimum = 1},
            {"--json", &json_, "Print the file's size and recipe as JSON"}};
  }

  void run() override {
    const std::optional<std::uint64_t> limit = size_limit();
    const int threads = threads_.value_or(0);
    quantize::Quantizer quantizer(ModelFiles(model_.locate()), threads);
    const quantize::GgufExport gguf(quantizer, model_.short_name());
    const quantize::Recipe recipe =
        limit ? gguf.within(*limit) : quantizer.named(quant_.value_or(std::string(kUsualRecipe)));
    gguf.write(recipe, out_, threads, quantizing_bar(model_.short_name()));

    const std::uint64_t size = gguf.file_size(recipe);
    if (json_) {
      return print_json({{"path", out_}, {"size", size}, {"summary", recipe.summary()}, {"recipe", recipe.text()}});
    }
    print_result(fmt::format("Wrote {}: {}, {}.\n", quoted_path(out_), human_size(size), recipe.summary()));
  }

 private:
  std::optional<std::uint64_t> size_limit() const {
    constexpr std::uint64_t kSmallestFile = 1000;
    const bool is_automatic = quant_ ? ascii_lowercase(*quant_) == quantize::kAutomatic : size_.has_value();
    if (is_automatic && !size_) {
      fail(ErrorKind::invalid_argument,
           "--quant auto needs to know how large the file may be. Add --size, such as 5G.");
    }
    if (!is_automatic && size_) {
      fail(ErrorKind::invalid_argument, "--quant {} has a size of its own. Drop --size, or use --quant auto.",
           in_quotes(quant_.value_or("")));
    }
    return size_ ? std::optional(parse_size("--size", *size_, kSmallestFile)) : std::nullopt;
  }

  ModelArgument model_;
  std::string out_;
  std::optional<std::string> quant_;
  std::optional<std::string> size_;
  std::optional<int> threads_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_quantize_command() {
  return std::make_unique<QuantizeCommand>();
}

}  // namespace scoria::cli
