#include "api/speculation.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.hpp"
#include "engine/drafting/sources.hpp"

namespace scoria {
namespace {

using Speculation = EngineOptions::Speculation;

// Models of one line often differ in a few control tokens, which only costs the guesses of those.
constexpr int kIdsPerDifference = 100;

Speculation kind_of(const EngineOptions& options) {
  return options.speculate.value_or(options.constant_time ? Speculation::none : Speculation::ngram);
}

void check_options(const EngineOptions& options) {
  if (options.draft && options.speculate) {
    fail(ErrorKind::invalid_argument, "--draft and --speculate each name a source of guesses. Drop either.");
  }
  if (options.constant_time && (options.draft || options.speculate.value_or(Speculation::none) != Speculation::none)) {
    fail(ErrorKind::invalid_argument,
         "With guesses, the time of a token would show whether it was expected. Drop --constant-time, or the guesses.");
  }
}

void check_same_tokens(ModelSource& model, ModelSource& draft) {
  const Tokenizer& ours = model.tokenizer();
  const Tokenizer& theirs = draft.tokenizer();
  const auto common = static_cast<TokenId>(std::min(ours.size(), theirs.size()));
  const auto differs = [&](TokenId id) { return ours.token_bytes(id) != theirs.token_bytes(id); };
  if (std::ranges::count_if(std::views::iota(0, common), differs) <= common / kIdsPerDifference) return;
  fail(ErrorKind::invalid_argument, "{} has another tokenizer than {}. Give --draft a smaller model of the same line.",
       draft.files().origin(), model.files().origin());
}

// Its arithmetic cannot change a reply, so it always takes the fast kind, on the model's first device.
EngineOptions options_for_draft(const EngineOptions& model) {
  return {.backend = model.backend,
          .device = model.device,
          .tier = model.tier,
          .threads = model.threads,
          .require_signed = model.require_signed,
          .memory = model.memory};
}

Generator load_draft_model(ModelSource& model, const std::string& path, Device& device, const Purpose& purpose) {
  const EngineOptions options = options_for_draft(model.options());
  ModelSource draft(path, options, {.is_traced = options.require_signed});
  check_same_tokens(model, draft);
  device.confirmed();  // so that its verdict is known, and not sought twice
  Device own = select_device(options);
  own.followers.reset();

  const LoadOptions& wanted = purpose.options;
  Purpose drafting{.options = {.sequences = {std::min(wanted.sequences.value, kMostRepliesOfDraftModel)},
                               .contexts = wanted.contexts,
                               .snapshots_whole_prompts = true}};
  if (purpose.context) drafting.context = std::min(*purpose.context, draft.checkpoint().config().context_length);
  Generator generator = draft.load_generator(own, drafting);
  if (draft.is_traced()) draft.provenance();
  device.set_aside(generator.runner().memory_use().total());
  return generator;
}

}  // namespace

bool speculates(const EngineOptions& options) {
  return kind_of(options) != Speculation::none;
}

std::unique_ptr<Drafter> load_drafter(ModelSource& source, Device& device, Purpose& purpose) {
  const EngineOptions& options = source.options();
  check_options(options);
  const Speculation kind = kind_of(options);
  purpose.options.checks_drafts = speculates(options);
  if (options.draft) return make_model_drafter(load_draft_model(source, *options.draft, device, purpose));
  if (kind != Speculation::mtp) return kind == Speculation::ngram ? make_ngram_drafter() : nullptr;
  if (device.followers) {
    fail(ErrorKind::unsupported, "A multi-token head cannot run across ranks. Use --speculate ngram, or --draft.");
  }
  purpose.options.draft_head = source.checkpoint().draft_head(source.files());
  return make_head_drafter();
}

}  // namespace scoria
