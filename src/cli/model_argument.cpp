#include "cli/model_argument.hpp"

#include "cli/progress_bar.hpp"
#include "hub/hub.hpp"

namespace scoria::cli {

Parameter ModelArgument::parameter() {
  return {"MODEL", &name, "A GGUF file, a checkpoint folder, or owner/repo[:quant] on Hugging Face"};
}

std::filesystem::path ModelArgument::locate(ModelParts parts) const {
  if (!hub::is_hub_name(name)) return name;
  return hub::fetch(name, parts == ModelParts::vocabulary ? hub::Parts::vocabulary : hub::Parts::whole, progress_bar());
}

}  // namespace scoria::cli
