#pragma once

#include <exception>
#include <future>
#include <optional>
#include <scoria/engine.hpp>
#include <string>
#include <vector>

#include "engine/devices.hpp"
#include "engine/generator.hpp"
#include "formats/generation_settings.hpp"
#include "formats/model_files.hpp"
#include "text/chat/chat_template.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria::detail {

// What an Engine and its replies share.
class LoadedModel {
 public:
  // The device is awaited only once the tokenizer and the template are ready.
  LoadedModel(const ModelFiles& files, Checkpoint checkpoint, const std::shared_future<Device>& device,
              const EngineOptions& options);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  bool has_chat_template() const { return template_ || template_failure_; }
  bool has_think_switch() const { return template_ && template_->has_think_switch(); }
  int context() const { return generator_.runner().model().context(); }
  const std::string& device() const { return device_; }
  bool healthy() const { return generator_.healthy(); }

  MarkedText render_chat(const std::vector<Message>& messages, const ReplyOptions& options) const;
  ReplyFormat reply_format() const { return template_ ? template_->reply_format() : ReplyFormat(); }
  std::vector<TokenId> encode_text(std::string_view prompt) const;
  Request make_request(std::vector<TokenId> prompt, const ReplyOptions& options) const;

  // Between these two calls, `stream` receives its request's updates.
  RequestId open(ReplyStream& stream, Request request);
  void close(const ReplyStream& stream);

  // Runs one step, for all open streams. A failure is handed to each of them.
  void advance();

 private:
  std::optional<ChatTemplate> load_template(const ModelFiles& files, const std::optional<std::string>& replacement);

  Tokenizer tokenizer_;
  GenerationSettings settings_;
  std::exception_ptr template_failure_;  // the model's own template stands only in the way of chatting
  std::optional<ChatTemplate> template_;
  Generator generator_;
  std::string device_;
  std::vector<ReplyStream*> streams_;
};

// The seam through which tests put an Engine on a back end of their own.
struct EngineAccess {
  static Engine load(const std::filesystem::path& model, const Device& device, const EngineOptions& options);
};

}  // namespace scoria::detail
