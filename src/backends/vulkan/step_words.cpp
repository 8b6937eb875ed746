#include "backends/vulkan/step_words.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/math.hpp"
#include "graph/noise.hpp"

namespace scoria::vulkan {
namespace {

constexpr int kHeaderWords = 12;
constexpr int kTokenWords = 8;
constexpr int kPositionWord = 1;  // among a token's
constexpr int kSpanWords = 6;
constexpr int kTileWords = 2;
constexpr int kOutputWords = 11;
constexpr std::uint32_t kPending = 0x80000000;  // begin_step.comp
constexpr std::int32_t kNoState = 0x7FFFFFFF;

class Writer {
 public:
  Writer(std::span<std::uint32_t> words, std::size_t at) : words_(words), at_(at) {}

  template <typename... Words>
  void put(Words... words) {
    ((words_[at_++] = std::bit_cast<std::uint32_t>(words)), ...);
  }

  std::uint32_t at() const { return static_cast<std::uint32_t>(at_); }

 private:
  std::span<std::uint32_t> words_;
  std::size_t at_;
};

struct Location {
  std::int32_t sequence;
  std::int32_t position;

  // Where the device remembers the token that it sampled for this place.
  std::uint32_t memory() const {
    return static_cast<std::uint32_t>(sequence * kMaxQueuedSteps) +
           static_cast<std::uint32_t>(position) % kMaxQueuedSteps;
  }
};

std::uint32_t token_word(TokenId token, Location location) {
  return token == kPendingToken ? kPending | location.memory() : static_cast<std::uint32_t>(token);
}

Location locate(const Step& step, std::int32_t row) {
  auto span = step.spans.begin();
  for (; row >= std::ssize(span->tokens); ++span) row -= static_cast<std::int32_t>(span->tokens.size());
  return {.sequence = span->sequence, .position = span->first_position + row};
}

// A pool that the plan does not use may come with no pages.
class PageList {
 public:
  PageList(const Span& span, Pool pool, Writer& out) : at_(out.at()) {
    const std::size_t end = static_cast<std::size_t>(span.first_position) + span.tokens.size();
    pages_ = span.pages[pool].first(std::min(span.pages[pool].size(), ceil_div(end, kPageTokens)));
    for (const std::int32_t page : pages_) out.put(std::max(page, 0));
  }

  std::uint32_t at() const { return at_; }

  std::int32_t cache_row(std::int32_t position) const {
    const auto page = static_cast<std::size_t>(position / kPageTokens);
    return page < pages_.size() ? std::max(pages_[page], 0) * kPageTokens + position % kPageTokens : 0;
  }

 private:
  std::uint32_t at_;
  std::span<const std::int32_t> pages_;
};

void write_tokens(const Span& span, std::int32_t index, Writer& tokens, Writer& pages) {
  const PageList whole(span, Pool::whole, pages);
  const PageList window(span, Pool::window, pages);
  std::int32_t position = span.first_position;
  for (const TokenId token : span.tokens) {
    tokens.put(token_word(token, {span.sequence, position}), position, position + span.rope_shift, index,
               whole.cache_row(position), window.cache_row(position), whole.at(), window.at());
    ++position;
  }
}

void write_spans(const Step& step, Writer& out) {
  std::int32_t row = 0;
  std::int32_t tile = 0;
  for (const Span& span : step.spans) {
    const auto count = static_cast<std::int32_t>(span.tokens.size());
    // A plan without state may come with any slots, and a negative one would pass for a pending token.
    out.put(row, count, tile, span.first_position == 0 ? kNoState : std::max(span.state_in, 0),
            std::max(span.state_out, 0), count - span.drafted);
    row += count;
    tile += ceil_div(count, kTileTokens);
  }
}

std::int32_t write_tiles(const Step& step, Writer& out) {
  std::int32_t row = 0;
  std::int32_t tiles = 0;
  for (const Span& span : step.spans) {
    for (auto left = static_cast<std::int32_t>(span.tokens.size()); left > 0; ++tiles) {
      const std::int32_t count = std::min(left, kTileTokens);
      out.put(row, count);
      row += count;
      left -= count;
    }
  }
  return tiles;
}

std::span<const TokenId> penalized_tokens(const Output& output, bool samples) {
  return samples && output.sampler.repeat_penalty != 1 ? output.recent : std::span<const TokenId>{};
}

void write_output(const Output& output, Location location, std::uint32_t recent_at, std::uint32_t recent_count,
                  Writer& out) {
  const SamplerSettings& sampler = output.sampler;
  ++location.position;
  const NoiseKey key = noise_key(sampler.seed, location.position);
  const float inverse_temperature = sampler.temperature > 0 ? std::min(1 / sampler.temperature, 1e30F) : 0.0F;
  out.put(output.row, location.memory(), recent_at, recent_count, sampler.repeat_penalty, inverse_temperature,
          sampler.top_k, sampler.top_p, -std::log(std::max(sampler.min_p, 1e-30F)), key.inner, key.outer);
}

}  // namespace

int max_spans(const StepShape& shape, int sequences) {
  return std::min(sequences, shape.tokens);
}

int max_tiles(const StepShape& shape, int sequences) {
  const int spans = max_spans(shape, sequences);
  return spans + (shape.tokens - spans) / kTileTokens;
}

std::size_t max_step_words(const StepShape& shape, int sequences, bool samples) {
  const auto times = [](int count, int words) {
    return static_cast<std::size_t>(count) * static_cast<std::size_t>(words);
  };
  return kHeaderWords + times(shape.tokens, kTokenWords) + times(max_tiles(shape, sequences), kTileWords) +
         times(max_spans(shape, sequences), kSpanWords + 2 * ceil_div(shape.depth, kPageTokens)) +
         times(shape.outputs, kOutputWords + (samples ? kMaxPenaltyLength : 0));
}

void write_step(const Step& step, bool samples, std::uint32_t results_at, std::span<std::uint32_t> words) {
  Writer tokens(words, kHeaderWords);
  Writer rest(words, kHeaderWords + static_cast<std::size_t>(step.token_count()) * kTokenWords);
  std::int32_t spans = 0;
  for (const Span& span : step.spans) write_tokens(span, spans++, tokens, rest);
  const std::uint32_t spans_at = rest.at();
  write_spans(step, rest);
  const std::uint32_t tiles_at = rest.at();
  const std::int32_t tiles = write_tiles(step, rest);

  std::uint32_t recent_at = rest.at();
  for (const Output& output : step.outputs) {
    const std::span<const TokenId> recent = penalized_tokens(output, samples);
    Location location = locate(step, output.row);
    location.position -= static_cast<std::int32_t>(recent.size());
    for (const TokenId token : recent) {
      ++location.position;
      rest.put(token_word(token, location));
    }
  }

  const std::uint32_t outputs_at = rest.at();
  for (const Output& output : step.outputs) {
    const auto recent_count = static_cast<std::uint32_t>(penalized_tokens(output, samples).size());
    write_output(output, locate(step, output.row), recent_at, recent_count, rest);
    recent_at += recent_count;
  }
  Writer(words, 0).put(rest.at(), outputs_at, step.token_count(), static_cast<std::uint32_t>(step.outputs.size()),
                       tiles, tiles_at, results_at, spans, spans_at);
}

void add_twin_at_span_ends(const Step& step, std::span<std::uint32_t> words) {
  const std::span<std::uint32_t> twin = words.last(words.size() / 2);
  std::uint32_t& word_count = words.front();
  std::ranges::copy(words.first(word_count), twin.begin());
  word_count += static_cast<std::uint32_t>(twin.size());
  std::size_t at = kHeaderWords + kPositionWord;
  for (const Span& span : step.spans) {
    const auto last = static_cast<std::uint32_t>(span.first_position + std::ssize(span.tokens) - 1);
    for (std::size_t row = 0; row < span.tokens.size(); ++row, at += kTokenWords) twin[at] = last;
  }
}

}  // namespace scoria::vulkan
