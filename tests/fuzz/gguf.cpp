// The input is a GGUF file: its keys, its tensors, its tokenizer, and its family's graph.
#include "fuzz/model_uses.hpp"

void scoria::fuzz(std::string_view input) {
  constexpr std::string_view kText = "<s>ab  ba\n12 é語<|im_end|> [CLS]\xFF";
  // Under this name, a part of a split model goes on to look for the others.
  const std::filesystem::path path = scratch_file("model-00001-of-00002.gguf", input);
  if (!accepts([&] { const ModelFiles as_it_is(path); })) add_tensor_data(path);

  const ModelFiles files(path);
  for (const GgufMetadata::Entry& entry : files.gguf()->entries()) describe(entry.value);
  accepts([&] { use_tensors(files); });
  accepts([&] { use_tokenizer(files, kText); });
  use_model(files);
}
