#pragma once

#include <future>
#include <scoria/engine.hpp>
#include <string>
#include <vector>

#include "api/auditor.hpp"
#include "api/model_source.hpp"
#include "api/model_text.hpp"
#include "engine/devices.hpp"
#include "engine/generator.hpp"

namespace scoria::detail {

// What an Engine and its replies share.
class LoadedModel {
 public:
  // The device is awaited only once the tokenizer and the template are ready.
  LoadedModel(ModelSource source, const std::shared_future<Device>& device, const EngineOptions& options);

  const ModelText& text() const { return text_; }
  int context() const { return generator_.runner().model().context(); }
  const std::string& device() const { return device_; }
  bool healthy() const { return generator_.healthy(); }

  MarkedText render_chat(const std::vector<Message>& messages, const ReplyOptions& options) const;

  // Nothing without an audit log.
  std::optional<Recording> record(const Request& request) const;

  // Between these two calls, `stream` receives its request's updates.
  RequestId open(ReplyStream& stream, Request request);
  void close(const ReplyStream& stream);

  // Runs one step, for all open streams. A failure is handed to each of them.
  void advance();

 private:
  ModelText text_;
  Generator generator_;
  std::string device_;
  std::optional<Auditor> auditor_;
  std::vector<ReplyStream*> streams_;
};

// The seam through which tests put an Engine on a back end of their own.
struct EngineAccess {
  static Engine load(const std::filesystem::path& model, const Device& device, const EngineOptions& options);
};

}  // namespace scoria::detail
