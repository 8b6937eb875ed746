#include "cli/model_argument.hpp"

namespace scoria::cli {

Parameter ModelArgument::parameter() {
  return {"MODEL", &name, "A GGUF file, a checkpoint folder, or owner/repo[:quant] on Hugging Face"};
}

std::filesystem::path ModelArgument::locate(ModelParts) const {
  return name;
}

}  // namespace scoria::cli
