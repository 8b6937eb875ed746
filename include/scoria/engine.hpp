// Runs a language model. Failures are thrown as scoria::Error.
#pragma once

#include <filesystem>
#include <memory>
#include <scoria/error.hpp>
#include <scoria/events.hpp>
#include <scoria/options.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace scoria {

namespace detail {
class LoadedModel;
class ReplyStream;
struct EngineAccess;
}  // namespace detail

struct Message {
  std::string role;  // "system", "user" or "assistant"
  std::string content;
};

// A reply in the making. It keeps its model loaded, and destroying it cancels it.
class Reply {
 public:
  Reply(Reply&& other) noexcept;
  Reply& operator=(Reply&& other) noexcept;
  ~Reply();

  // Runs the model until there is an event, which is valid until the next call. Null after the FinishEvent, and after
  // a failure has been thrown.
  const Event* next();

  // Makes the reply finish soon. Safe from any thread, and from a signal handler.
  void cancel() noexcept;

 private:
  friend class Engine;
  explicit Reply(std::unique_ptr<detail::ReplyStream> stream);

  std::unique_ptr<detail::ReplyStream> stream_;
};

// A model on a device. One thread at a time may use an engine and its replies.
// What a prompt shares with the previous prompt and its reply is not computed again.
class Engine {
 public:
  // `model` is a GGUF file or a checkpoint folder.
  explicit Engine(const std::filesystem::path& model, const EngineOptions& options = {});

  // The assistant's next turn. `messages` is the whole conversation so far.
  [[nodiscard]] Reply chat(const std::vector<Message>& messages, const ReplyOptions& options = {});

  // Continues `prompt`, in which control tokens may be spelled out.
  [[nodiscard]] Reply generate(std::string_view prompt, const ReplyOptions& options = {});

  // A base model has none, and can only generate().
  bool has_chat_template() const;

  // Whether the chat template heeds ReplyOptions::think.
  bool has_think_switch() const;

  // In tokens.
  int context() const;

  // For people: which device runs the model, and why.
  const std::string& device() const;

  // False once the device has failed, which ends all running replies with an error. The next chat() or generate()
  // opens it anew and loads the model again, or throws.
  bool healthy() const;

  Engine(Engine&&) noexcept = default;
  Engine& operator=(Engine&&) noexcept = default;
  ~Engine() = default;

 private:
  friend struct detail::EngineAccess;
  explicit Engine(std::shared_ptr<detail::LoadedModel> model);

  std::shared_ptr<detail::LoadedModel> model_;
};

}  // namespace scoria
