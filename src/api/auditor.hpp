// The records of one loaded model's inferences.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/provenance.hpp"
#include "api/reply_trace.hpp"
#include "engine/embedder.hpp"
#include "engine/runner.hpp"

namespace scoria {

// The request to a server that has caused an inference.
struct RequestSource {
  std::string route;
  trust::Digest body{};  // its hash
};

// A record in the making. One that is destroyed while open is written as cancelled.
class Recording {
 public:
  Recording(Recording&&) noexcept;
  Recording& operator=(Recording&&) = delete;
  ~Recording();

  const std::string& id() const { return id_; }

  // Takes each event of a reply before its reader does. The summary gets its receipt, and so is only passed on once the
  // record is in the log. Throws if that fails.
  void observe(ReplyEvent& event);

  // Likewise.
  void finish(std::span<const Embedding> embeddings);

  // For an inference that has failed, and for one that has never started.
  void note_failure() noexcept { end_early("error"); }
  void discard();

 private:
  friend class Auditor;
  struct Open;

  Recording(std::string id, std::unique_ptr<Open> open);
  std::string write(std::string_view finish, const Json& hashes);
  void end_early(std::string_view finish) noexcept;

  std::string id_;
  std::unique_ptr<Open> open_;
};

// Any thread may use it, and its recordings may outlive it.
class Auditor {
 public:
  // Opens the log, and makes the device key if there is none.
  Auditor(const Provenance& model, const Runner& runner, const EngineOptions& options);

  // Throws unless the log has room for so many records, besides those that are open. Call it before they begin.
  void make_room(std::size_t records) const;

  // `reply` counts those of one request. The first has the id `request_id`, and the others have their numbers added.
  Recording begin(const Request& request, const std::string& request_id, std::size_t reply = 0,
                  const std::optional<RequestSource>& source = {}) const;
  Recording begin(std::span<const std::vector<TokenId>> embedded, const std::optional<RequestSource>& source) const;

 private:
  friend class Recording;
  struct Shared;

  Recording open(std::string id, std::string_view kind, std::span<const TokenId> prompt, std::size_t reply,
                 const std::optional<RequestSource>& source) const;

  std::shared_ptr<Shared> shared_;
};

// A record's `engine`: all that decides a reply besides the model, the prompt and the sampling.
Json describe_engine(const Runner& runner, const EngineOptions& options);

}  // namespace scoria
