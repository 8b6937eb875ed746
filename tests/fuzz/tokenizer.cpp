// The input is a text, and then tokenizer.json and the files beside it, as sections.
#include "formats/folder_layout.hpp"
#include "fuzz/model_uses.hpp"

void scoria::fuzz(std::string_view input) {
  const auto sections = sections_of(input);
  for (const auto& [name, bytes] : sections) {
    if (std::ranges::count(kTextFiles, name) > 0) scratch_file(name, bytes);
  }
  use_tokenizer(ModelFiles(scratch_folder()), sections.at(""));
}
