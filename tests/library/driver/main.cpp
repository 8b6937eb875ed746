// Gives the Python tests what the public classes compute, in exact precision.
//
//   library_driver forward MODEL cpu|vulkan STEP...   f32 logits. A step is `reset`, or `all` or `last` and then ids
//   library_driver embed MODEL TEXT...                f32 vectors
//   library_driver text MODEL TEXT                    lines of ids: plain; framed, with control tokens; as a chat.
//                                                     Then the first line decoded, a zero byte and the rendered chat
#include <iostream>
#include <iterator>
#include <scoria/scoria.hpp>
#include <sstream>

namespace {

using Options = scoria::EngineOptions;
using Words = std::span<const std::string>;

void write(const std::vector<float>& numbers) {
  std::cout.write(reinterpret_cast<const char*>(numbers.data()), std::ssize(std::as_bytes(std::span(numbers))));
}

void print(const std::vector<std::int32_t>& ids) {
  std::ranges::copy(ids, std::ostream_iterator<std::int32_t>(std::cout, " "));
  std::cout << '\n';
}

void forward(const std::string& path, const std::string& backend, Words steps) {
  auto model =
      scoria::Model::load(path, {.backend = backend == "cpu" ? Options::Backend::cpu : Options::Backend::vulkan,
                                 .precision = Options::Precision::exact});
  for (const std::string& step : steps) {
    std::istringstream words(step);
    std::string rows;
    words >> rows;
    const std::vector<std::int32_t> ids(std::istream_iterator<std::int32_t>(words), {});
    try {
      if (rows == "reset") {
        model.reset();
      } else {
        write(model.forward(ids, rows == "all" ? scoria::Model::Rows::all : scoria::Model::Rows::last));
      }
    } catch (const scoria::Error& error) {
      std::cerr << error.what() << '\n';
    }
  }
}

void embed(const std::string& path, Words texts) {
  scoria::Engine engine(path, {.precision = Options::Precision::exact, .embed = Options::Pooling::of_model});
  for (const std::vector<float>& vector : engine.embed({texts.begin(), texts.end()})) write(vector);
}

void tokenize(const std::string& path, const std::string& text) {
  const auto tokenizer = scoria::Tokenizer::load(path);
  const auto chat_template = scoria::ChatTemplate::load(path);
  print(tokenizer.encode(text));
  print(tokenizer.encode(text, {.add_bos_eos = true, .allow_control_tokens = true}));
  print(chat_template.encode({{"user", text}}, tokenizer));
  std::cout << tokenizer.decode(tokenizer.encode(text)) << '\0' << chat_template.render({{"user", text}});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.at(1) == "forward") forward(words.at(2), words.at(3), Words(words).subspan(4));
  if (words.at(1) == "embed") embed(words.at(2), Words(words).subspan(3));
  if (words.at(1) == "text") tokenize(words.at(2), words.at(3));
} catch (const scoria::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
