// Lets Python run schemas against a model's vocabulary. Each line of standard input is a JSON object with a "schema",
// maybe "strict", and one of the fields below. It is answered by a line of JSON, or by {"error": message}.
//
//   "samples": N     N replies of random allowed tokens; null for one that is cut off. With "audit", each mask is
//                    held against accept()
//   "texts": [...]   whether each is accepted, cut into tokens at random
//   "timed": [...]   for each text, as the tokenizer cuts it: the seconds to compile, then those for each token
#include <algorithm>
#include <bit>
#include <chrono>
#include <iostream>
#include <map>
#include <random>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/model_files.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/grammar/matcher.hpp"
#include "text/tokenizer/load.hpp"

namespace scoria {
namespace {

using Mask = std::span<const std::uint32_t>;

constexpr std::size_t kMaxReplyTokens = 2000;
constexpr std::size_t kWindingDownTokens = 500;

bool allows(Mask mask, TokenId id) {
  return id / 32U < mask.size() && (mask[id / 32U] >> (id % 32U) & 1U) != 0;
}

class Driver {
 public:
  explicit Driver(const Tokenizer& tokenizer)
      : tokenizer_(tokenizer), index_(std::make_shared<const TokenIndex>(tokenizer)), end_(tokenizer.eos().value()) {
    for (TokenId id = 0; std::cmp_less(id, tokenizer.size()); ++id) {
      const std::string bytes = tokenizer.token_bytes(id);
      if (tokenizer.is_control(id) || bytes.empty()) continue;
      by_bytes_.emplace(bytes, id);
      if (bytes.find_first_of("\"\\{}[],:") != std::string::npos) punctuation_.push_back(id);
      if (bytes.find_first_not_of("\"]}") == std::string::npos) closers_.push_back(id);
    }
  }

  Json answer(const Json& request) {
    Json results = Json::array();
    const Grammar grammar = compile(request);
    for (int i = 0; i < request.value("samples", 0); ++i) results.push_back(sample(grammar, request.contains("audit")));
    for (const Json& text : request.value("texts", Json())) results.push_back(accepts(grammar, text));
    for (const Json& text : request.value("timed", Json())) results.push_back(timings(request, text));
    return results;
  }

 private:
  static Grammar compile(const Json& request) {
    GrammarBuilder builder;
    return builder.build(json_rule(builder, request.at("schema"), {.strict = request.value("strict", true)}));
  }

  Matcher start(const Grammar& grammar, TextPosition position) const { return {grammar, index_, {end_}, position}; }

  // Every allowed token has a chance. As under a real model, those that end things have a greater one, and more so as
  // the reply grows: otherwise strings would go on for thousands of tokens, and values would nest for ever.
  TokenId draw(Mask mask, std::size_t written) {
    std::vector<TokenId> ids;
    const auto take_allowed = [&](const std::vector<TokenId>& from) {
      std::ranges::copy_if(from, std::back_inserter(ids), std::bind_front(allows, mask));
    };
    if (random_() % kWindingDownTokens < written) take_allowed(closers_);
    if (ids.empty() && random_() % 4 == 0) take_allowed(punctuation_);
    if (ids.empty()) {
      for (std::size_t word = 0; word < mask.size(); ++word) {
        for (auto bits = mask[word]; bits != 0; bits &= bits - 1) ids.push_back(word * 32 + std::countr_zero(bits));
      }
    }
    return ids.at(random_() % ids.size());
  }

  Json sample(const Grammar& grammar, bool audited) {
    Matcher matcher = start(grammar, TextPosition::start);
    std::vector<TokenId> ids;
    while (ids.size() < kMaxReplyTokens) {
      if (audited) audit(matcher);
      const TokenId id = draw(matcher.mask(), ids.size());
      matcher.accept(id);
      if (id != end_) {
        ids.push_back(id);
        continue;
      }
      // As bytes, since a Detokenizer would mend invalid UTF-8.
      std::string bytes;
      for (const TokenId part : ids) bytes += tokenizer_.token_bytes(part);
      return Json(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
    }
    return nullptr;
  }

  // A mask comes from shortcuts and caches, and accept() from the parser alone. sample() checks what a mask allows.
  void audit(Matcher& matcher) {
    const Mask mask = matcher.mask();
    const std::vector<std::uint32_t> kept(mask.begin(), mask.end());
    for (int i = 0; i < 20; ++i) {
      const auto id = i % 2 == 0 ? static_cast<TokenId>(random_() % tokenizer_.size())
                                 : punctuation_[random_() % punctuation_.size()];
      if (allows(kept, id)) continue;
      try {
        matcher.accept(id);
      } catch (const Error&) {
        continue;
      }
      fail(ErrorKind::invalid_argument, "The mask forbids token {}, which is accepted.", id);
    }
  }

  bool accepts(const Grammar& grammar, const std::string& text) {
    Matcher matcher = start(grammar, TextPosition::continuation);
    for (std::size_t at = 0; at < text.size();) {
      std::vector<std::pair<TokenId, std::size_t>> fitting;
      for (std::size_t size = 1; size <= std::min(text.size() - at, index_->longest_token_bytes()); ++size) {
        for (auto [entry, end] = by_bytes_.equal_range(text.substr(at, size)); entry != end; ++entry) {
          fitting.emplace_back(entry->second, size);
        }
      }
      const auto [id, size] = random_() % 2 == 0 ? fitting.back() : fitting[random_() % fitting.size()];
      if (!allows(matcher.mask(), id)) return false;
      matcher.accept(id);
      at += size;
    }
    return allows(matcher.mask(), end_);
  }

  // Nothing is kept from one text to the next but the TokenIndex.
  std::vector<double> timings(const Json& request, const std::string& text) const {
    const std::vector<TokenId> ids = tokenizer_.encode(text);
    std::vector<double> seconds;
    seconds.reserve(ids.size() + 1);
    auto last = std::chrono::steady_clock::now();
    const auto lap = [&] {
      const auto now = std::chrono::steady_clock::now();
      seconds.push_back(std::chrono::duration<double>(now - std::exchange(last, now)).count());
    };
    Matcher matcher = start(compile(request), TextPosition::start);
    lap();
    for (const TokenId id : ids) {
      matcher.mask();
      matcher.accept(id);
      lap();
    }
    return seconds;
  }

  Tokenizer tokenizer_;
  std::shared_ptr<const TokenIndex> index_;
  TokenId end_;
  std::multimap<std::string, TokenId> by_bytes_;
  std::vector<TokenId> punctuation_;
  std::vector<TokenId> closers_;
  std::mt19937 random_{1};
};

}  // namespace
}  // namespace scoria

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  scoria::Driver driver(scoria::load_tokenizer(scoria::ModelFiles(argv[1])));
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << driver.answer(scoria::parse_json(line, "The request")).dump() << '\n';
    } catch (const scoria::Error& error) {
      std::cout << scoria::Json::object({{"error", error.what()}}).dump() << '\n';
    }
  }
  return 0;
}
