// Runs a language model. Failures are thrown as scoria::Error.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <scoria/error.hpp>
#include <scoria/events.hpp>
#include <scoria/export.hpp>
#include <scoria/options.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace scoria {

namespace detail {
class ReplyStream;
struct EngineAccess;
struct EngineState;
}  // namespace detail

struct Message {
  std::string role;  // "system", "user" or "assistant"
  std::string content;
};

// A reply in the making, for one thread at a time. It keeps its model loaded, and destroying it cancels it.
class Reply {
 public:
  SCORIA_API Reply(Reply&& other) noexcept;
  SCORIA_API Reply& operator=(Reply&& other) noexcept;
  SCORIA_API ~Reply();

  // Runs the model until there is an event, which is valid until the next call. Null after the FinishEvent, and after
  // a failure has been thrown.
  SCORIA_API const Event* next();

  // Runs the model for no longer than `limit`, and tells whether next() would now return or throw without waiting.
  SCORIA_API bool wait_for(std::chrono::milliseconds limit);

  // Makes the reply finish after the model's current step, which wakes a thread that waits for it. Safe from any
  // thread, and from a signal handler.
  SCORIA_API void cancel() noexcept;

 private:
  friend class Engine;
  explicit Reply(std::unique_ptr<detail::ReplyStream> stream);

  std::unique_ptr<detail::ReplyStream> stream_;
};

// A model on a device. Any number of threads may call it at once, and up to EngineOptions::parallel replies share each
// step. What a prompt has in common with a recent prompt and its reply is not computed again.
class Engine {
 public:
  // `model` is a GGUF file or a checkpoint folder.
  SCORIA_API explicit Engine(const std::filesystem::path& model, const EngineOptions& options = {});

  // The assistant's next turn. `messages` is the whole conversation so far.
  [[nodiscard]] SCORIA_API Reply chat(const std::vector<Message>& messages, const ReplyOptions& options = {});

  // Continues `prompt`, in which control tokens may be spelled out.
  [[nodiscard]] SCORIA_API Reply generate(std::string_view prompt, const ReplyOptions& options = {});

  // Waits for a vector for each text. Needs EngineOptions::embed.
  [[nodiscard]] SCORIA_API std::vector<std::vector<float>> embed(const std::vector<std::string>& texts);

  // A base model has none, and can only generate().
  SCORIA_API bool has_chat_template() const;

  // Whether the chat template heeds ReplyOptions::think.
  SCORIA_API bool has_think_switch() const;

  // In tokens.
  SCORIA_API int context() const;

  // For people: which device runs the model, and why.
  SCORIA_API const std::string& device() const;

  // False once the device has failed, which ends all running replies with an error. The next chat() or generate()
  // opens it anew and loads the model again, or throws.
  SCORIA_API bool healthy() const;

  Engine(Engine&&) noexcept = default;
  Engine& operator=(Engine&&) noexcept = default;
  ~Engine() = default;

 private:
  friend struct detail::EngineAccess;
  explicit Engine(std::shared_ptr<detail::EngineState> state);

  std::shared_ptr<detail::EngineState> state_;
};

}  // namespace scoria
