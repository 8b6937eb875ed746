// scoria._core: the public C++ API, call for call. The Python files beside it make that pleasant.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <scoria/scoria.hpp>

#include "gil.hpp"
#include "keywords.hpp"

namespace scoria::python {
namespace {

namespace nb = nanobind;
using Path = std::filesystem::path;
using Tokens = std::vector<std::int32_t>;
using Unlocked = nb::call_guard<WithoutGil>;

// How long Python may be kept from running its signal handlers.
constexpr std::chrono::milliseconds kPatience{50};

const char* name_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return "invalid_argument";
    case ErrorKind::not_found: return "not_found";
    case ErrorKind::bad_file: return "bad_file";
    case ErrorKind::unsupported: return "unsupported";
    case ErrorKind::context_overflow: return "context_overflow";
    case ErrorKind::out_of_memory: return "out_of_memory";
    case ErrorKind::io: return "io";
    case ErrorKind::device: break;
  }
  return "device";
}

const char* name_of(FinishReason reason) {
  switch (reason) {
    case FinishReason::stop: return "stop";
    case FinishReason::length: return "length";
    case FinishReason::cancelled: break;
  }
  return "cancelled";
}

void translate(const std::exception_ptr& thrown, void* error_class) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a path, which need not be UTF-8.
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "replace");
    PyErr_SetObject(static_cast<PyObject*>(error_class), nb::make_tuple(message, name_of(error.kind())).ptr());
  }
}

// A NumPy array that takes over the vector's memory.
template <typename Number>
nb::ndarray<nb::numpy, Number> as_array(std::vector<Number> numbers, std::initializer_list<std::size_t> shape) {
  auto held = std::make_unique<std::vector<Number>>(std::move(numbers));
  held->reserve(1);  // an empty array needs an address too
  const nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<Number>*>(vector); });
  return {held.release()->data(), shape, owner};
}

nb::dict counts_of(const FinishEvent& finish) {
  nb::dict counts;
  counts["finish_reason"] = name_of(finish.reason);
  counts["prompt_tokens"] = finish.prompt_tokens;
  counts["cached_tokens"] = finish.cached_tokens;
  counts["generated_tokens"] = finish.generated_tokens;
  counts["prompt_seconds"] = finish.prompt_seconds;
  counts["generation_seconds"] = finish.generation_seconds;
  counts["seed"] = finish.seed;
  counts["receipt"] = finish.receipt;
  return counts;
}

// The kind of the next event, and what it holds.
nb::tuple poll(Reply& reply) {
  const Event* event = nullptr;
  const bool is_ready = without_gil([&] {
    if (!reply.wait_for(kPatience)) return false;
    event = reply.next();
    return true;
  });
  if (is_ready && event == nullptr) return nb::make_tuple("end", nb::none());
  if (const auto* piece = std::get_if<TextEvent>(event)) return nb::make_tuple("text", piece->text);
  if (const auto* piece = std::get_if<ReasoningEvent>(event)) return nb::make_tuple("reasoning", piece->text);
  if (const auto* finish = std::get_if<FinishEvent>(event)) return nb::make_tuple("finish", counts_of(*finish));
  return nb::make_tuple("nothing", nb::none());
}

Engine load_engine(const Path& model, const nb::dict& keywords) {
  const EngineOptions options = engine_options(keywords);
  return without_gil([&] { return Engine(model, options); });
}

Reply chat(Engine& engine, const std::vector<std::pair<std::string, std::string>>& turns, const nb::dict& keywords) {
  const ReplyOptions options = reply_options(keywords);
  std::vector<Message> messages;
  messages.reserve(turns.size());
  for (const auto& [role, content] : turns) messages.push_back({role, content});
  return without_gil([&] { return engine.chat(messages, options); });
}

Reply generate(Engine& engine, const std::string& prompt, const nb::dict& keywords) {
  const ReplyOptions options = reply_options(keywords);
  return without_gil([&] { return engine.generate(prompt, options); });
}

auto embed(Engine& engine, const std::vector<std::string>& texts) {
  const std::vector<std::vector<float>> vectors = without_gil([&] { return engine.embed(texts); });
  std::vector<float> numbers;
  for (const std::vector<float>& vector : vectors) numbers.insert(numbers.end(), vector.begin(), vector.end());
  return as_array(std::move(numbers), {vectors.size(), vectors.empty() ? 0 : vectors.front().size()});
}

Model load_model(const Path& model, const nb::dict& keywords) {
  EngineOptions options = engine_options(keywords);
  options.embed.reset();
  return without_gil([&] { return Model::load(model, options); });
}

auto forward(Model& model, const Tokens& tokens, bool last) {
  const Model::Rows rows = last ? Model::Rows::last : Model::Rows::all;
  std::vector<float> logits = without_gil([&] { return model.forward(tokens, rows); });
  const auto vocabulary = static_cast<std::size_t>(model.vocabulary());
  const std::size_t count = logits.size() / vocabulary;
  return as_array(std::move(logits), {count, vocabulary});
}

auto encode(const Tokenizer& tokenizer, const std::string& text, bool add_bos_eos, bool allow_control_tokens) {
  Tokens tokens = without_gil([&] { return tokenizer.encode(text, {add_bos_eos, allow_control_tokens}); });
  const std::size_t count = tokens.size();
  return as_array(std::move(tokens), {count});
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // a daemon thread may rightly hold a model to the end
  nb::register_exception_translator(translate,
                                    nb::object(nb::module_::import_("scoria._error").attr("Error")).release().ptr());
  module.attr("version") = std::string(version());
  module.def("park_other_threads", park_other_threads);

  nb::class_<Reply>(module, "Reply").def("poll", poll).def("cancel", &Reply::cancel);
  nb::class_<Engine>(module, "Engine")
      .def_static("load", load_engine)
      .def("chat", chat)
      .def("generate", generate)
      .def("embed", embed)
      .def("context", &Engine::context)
      .def("device", &Engine::device);
  nb::class_<Model>(module, "Model")
      .def_static("load", load_model)
      .def("forward", forward)
      .def("reset", &Model::reset, Unlocked())
      .def("context", &Model::context)
      .def("device", &Model::device);
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def_static("load", &Tokenizer::load, Unlocked())
      .def("encode", encode)
      .def("decode", [](const Tokenizer& tokenizer, const Tokens& ids) { return tokenizer.decode(ids); }, Unlocked());
}

}  // namespace
}  // namespace scoria::python

NB_MODULE(_core, module) {
  scoria::python::define(module);
}
