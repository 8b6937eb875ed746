#include "server/editors/infill_prompt.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "base/error.hpp"
#include "engine/context.hpp"

namespace scoria::server {
namespace {

using Tokens = std::vector<TokenId>;

void append(Tokens& tokens, std::span<const TokenId> more) {
  tokens.insert(tokens.end(), more.begin(), more.end());
}

// In llama.cpp's layout, which follows Qwen2.5-Coder's training on whole repositories.
class PromptWriter {
 public:
  explicit PromptWriter(const Service& service) : tokenizer_(service.text().tokenizer()), marks_(marks_of(service)) {}

  Tokens encode(const std::string& text) const { return tokenizer_.encode(MarkedText(text, Origin::user)); }

  // The BOS, if the model wants one.
  Tokens opening() const {
    const Tokens around = tokenizer_.encode_with_bos_eos("");
    return !around.empty() && around.front() == tokenizer_.bos() ? Tokens{around.front()} : Tokens{};
  }

  Tokens repository_heading() const { return heading(marks_.repository, "myproject"); }
  Tokens file_heading(const std::string& name) const { return heading(marks_.file, name); }

  Tokens excerpt(const EditorView::Excerpt& excerpt) const {
    Tokens tokens = marks_.file ? file_heading(excerpt.filename) : encode("\n\n--- snippet ---\n\n");
    append(tokens, encode(excerpt.text));
    return tokens;
  }

  void append_gap(std::span<const TokenId> prefix, std::span<const TokenId> suffix, Tokens& tokens) const {
    const bool prefix_leads = marks_.middle.has_value();
    tokens.push_back(prefix_leads ? marks_.prefix : marks_.suffix);
    append(tokens, prefix_leads ? prefix : suffix);
    tokens.push_back(prefix_leads ? marks_.suffix : marks_.prefix);
    append(tokens, prefix_leads ? suffix : prefix);
    if (marks_.middle) tokens.push_back(*marks_.middle);
  }

 private:
  static const InfillTokens& marks_of(const Service& service) {
    if (const std::optional<InfillTokens>& marks = service.text().infill_tokens()) return *marks;
    fail(ErrorKind::unsupported,
         "This model has no tokens for filling a gap. Use a code model that has, such as Qwen2.5-Coder.");
  }

  Tokens heading(std::optional<TokenId> mark, const std::string& name) const {
    if (!mark) return {};
    Tokens tokens{*mark};
    append(tokens, encode(name + "\n"));
    return tokens;
  }

  const Tokenizer& tokenizer_;
  const InfillTokens& marks_;
};

// The newest that fit in `room`.
void append_excerpts(const EditorView& view, int room, const PromptWriter& writer, FittedPrompt& prompt) {
  std::vector<Tokens> kept;
  for (const EditorView::Excerpt& excerpt : view.excerpts | std::views::reverse) {
    Tokens tokens = writer.excerpt(excerpt);
    room -= static_cast<int>(tokens.size());
    prompt.truncated = room < 0;
    if (prompt.truncated) break;
    kept.push_back(std::move(tokens));
  }
  for (const Tokens& tokens : kept | std::views::reverse) append(prompt.tokens, tokens);
}

}  // namespace

std::vector<TokenId> infill_prompt(const std::string& prefix, const std::string& suffix, const Service& service) {
  check_prompt_bytes(prefix.size() + suffix.size(), service.context());
  const PromptWriter writer(service);
  Tokens tokens = writer.opening();
  writer.append_gap(writer.encode(prefix), writer.encode(suffix), tokens);
  return tokens;
}

FittedPrompt fit_infill_prompt(const EditorView& view, std::optional<int> max_tokens, const Service& service) {
  constexpr int kGapMarks = 3;
  const int context = service.context();
  std::size_t bytes = view.prefix.size() + view.suffix.size();
  for (const auto& [filename, text] : view.excerpts) bytes += filename.size() + text.size();
  check_text_bytes(bytes, context);

  const PromptWriter writer(service);
  FittedPrompt prompt{.tokens = writer.opening()};
  append(prompt.tokens, writer.repository_heading());
  // Their share does not depend on the gap, so that they stay cached as the cursor moves.
  append_excerpts(view, context / 2, writer, prompt);
  append(prompt.tokens, writer.file_heading("filename"));

  const int reply = std::max(1, std::min(max_tokens.value_or(context), context / 4));
  const auto room =
      static_cast<std::size_t>(std::max(0, context - reply - kGapMarks - static_cast<int>(prompt.tokens.size())));
  const Tokens prefix = writer.encode(view.prefix);
  const Tokens suffix = writer.encode(view.suffix);
  const std::size_t before = std::min(prefix.size(), room - std::min(suffix.size(), room / 4));
  const std::size_t after = std::min(suffix.size(), room - before);
  writer.append_gap(std::span(prefix).last(before), std::span(suffix).first(after), prompt.tokens);
  prompt.truncated = prompt.truncated || before + after < prefix.size() + suffix.size();
  return prompt;
}

std::vector<TokenId> ends_of_gap(const Task& task, const Service& service) {
  const std::optional<InfillTokens>& marks = service.text().infill_tokens();
  const bool has_gap = marks && std::ranges::count(task.prompt, marks->suffix) > 0;
  return has_gap && !task.options.ignore_eos ? marks->ends : Tokens{};
}

}  // namespace scoria::server
