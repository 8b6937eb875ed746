// Engine: answers several prompts at once, each on a thread of its own.
#include <algorithm>
#include <future>
#include <iostream>
#include <scoria/scoria.hpp>

#include "backend_argument.hpp"

namespace {

std::string answer(scoria::Engine& engine, const std::string& prompt) {
  scoria::Reply reply =
      engine.chat({{"user", prompt}}, {.sampling = {.temperature = 0}, .max_tokens = 100, .separate_reasoning = true});
  std::string text;
  while (const scoria::Event* event = reply.next()) {
    if (const auto* piece = std::get_if<scoria::TextEvent>(event)) text += piece->text;
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "Usage: example_chat auto|cpu|vulkan MODEL PROMPT...\n";
    return 2;
  }
  const std::vector<std::string> prompts(argv + 3, argv + argc);
  scoria::Engine engine(argv[2], {.backend = backend_named(argv[1]), .parallel = std::min(argc - 3, 4)});
  std::cerr << "Running on " << engine.device() << ".\n";

  std::vector<std::future<std::string>> answers;
  answers.reserve(prompts.size());
  for (const std::string& prompt : prompts) {
    answers.push_back(std::async(std::launch::async, answer, std::ref(engine), prompt));
  }
  for (std::future<std::string>& text : answers) std::cout << text.get() << '\n';
} catch (const scoria::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
