// Model, Tokenizer and ChatTemplate: a token loop of your own, which always takes the likeliest token.
#include <algorithm>
#include <iostream>
#include <scoria/scoria.hpp>

#include "backend_argument.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "Usage: example_greedy auto|cpu|vulkan MODEL PROMPT\n";
    return 2;
  }
  const auto tokenizer = scoria::Tokenizer::load(argv[2]);
  const auto chat_template = scoria::ChatTemplate::load(argv[2]);
  auto model = scoria::Model::load(argv[2], {.backend = backend_named(argv[1])});
  std::cerr << "Running on " << model.device() << ".\n";

  std::vector<std::int32_t> input = chat_template.encode({{"user", argv[3]}}, tokenizer);
  std::vector<std::int32_t> reply;
  do {
    const std::vector<float> logits = model.forward(input, scoria::Model::Rows::last);
    const auto token = static_cast<std::int32_t>(std::ranges::max_element(logits) - logits.begin());
    if (tokenizer.ends_reply(token)) break;
    reply.push_back(token);
    input = {token};
  } while (reply.size() < 100 && model.length() < model.context());
  std::cout << tokenizer.decode(reply) << '\n';
} catch (const scoria::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
