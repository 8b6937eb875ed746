#include "fuzz/model_uses.hpp"

#include <algorithm>

#include "formats/generation_settings.hpp"
#include "graph/fusion.hpp"
#include "models/model.hpp"

namespace scoria {

void add_tensor_data(const std::filesystem::path& file) {
  constexpr std::uintmax_t kBytes = 256'000;
  std::filesystem::resize_file(file, std::filesystem::file_size(file) + kBytes);
}

void use_tensors(const ModelFiles& files) {
  for (const StoredTensor& tensor : files.read_tensors()) {
    const std::span<const std::byte> whole = tensor.file->bytes();
    const auto offset = static_cast<std::size_t>(tensor.bytes.data() - whole.data());
    expect(offset <= whole.size() && tensor.bytes.size() <= whole.size() - offset, "a tensor lies inside its file");
    expect(tensor.type == nullptr || tensor.bytes.size() == tensor.type->bytes(tensor.elements()),
           "a tensor has the bytes of its shape");
  }
  files.contents();
}

void use_model(const ModelFiles& files) {
  const Checkpoint checkpoint(files, std::nullopt);
  const int context = std::min(checkpoint.config().context_length, 40);
  std::optional<Checkpoint> draft_head;
  accepts([&] { draft_head = checkpoint.draft_head(files); });
  const Model model(checkpoint, context, read_generation_settings(files).suppressed_ids, draft_head);

  Graph graph({.tokens = 1, .outputs = 1, .depth = context});
  const auto build = [&] {
    const Tensor hidden = model.layers(model.embed(graph), 0, model.config().layers);
    graph.keep(checkpoint.generates() ? model.suppress(model.head(hidden)) : model.last_norm(hidden));
    fuse(graph.plan());
  };
  expect(accepts(build), "no graph fails once a Model is made");
  if (draft_head) graph.keep(model.draft_logits(model.draft_head(model.embed(graph))));
}

}  // namespace scoria
