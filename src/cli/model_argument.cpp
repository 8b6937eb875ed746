#include "cli/model_argument.hpp"

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "cli/progress_bar.hpp"
#include "hub/hub.hpp"

namespace scoria::cli {

Parameter ModelArgument::parameter() {
  return {"MODEL", &name, "A GGUF file, a checkpoint folder, or owner/repo[:quant] on Hugging Face"};
}

std::string ModelArgument::short_name() const {
  if (hub::is_hub_name(name)) return name;
  const std::filesystem::path path = std::filesystem::absolute(name).lexically_normal();
  if (!path.has_filename()) return path.parent_path().filename().string();
  return (std::filesystem::is_directory(path) ? path.filename() : path.stem()).string();
}

std::filesystem::path ModelArgument::locate(ModelParts parts) const {
  if (hub::is_hub_name(name)) {
    return hub::fetch(name, parts == ModelParts::vocabulary ? hub::Parts::vocabulary : hub::Parts::whole,
                      progress_bar());
  }
  if (std::error_code error;
      std::filesystem::symlink_status(name, error).type() == std::filesystem::file_type::not_found) {
    fail(ErrorKind::not_found, "{} does not exist. Check the path, or name a model on Hugging Face as owner/repo.",
         quoted_path(name));
  }
  return name;
}

}  // namespace scoria::cli
