#pragma once

#include <string>

#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

// In llama.cpp's words, which chat front ends and editors display. The first token's time is the prompt's.
Json timings_of(const ReplySummary& reply);

// The envelope that OpenAI's chat and text completions share: ids, choices, usage, and the end of a stream.
class OpenAiWire : public Wire {
 public:
  struct Names {
    std::string_view id_prefix;
    std::string_view whole;  // the `object` of a reply
    std::string_view chunk;  // and of a piece of one
  };

  OpenAiWire(Names names, RequestBody& body, const Offer& offer);

  Json whole(std::span<const Portion> replies) final;
  std::string stream(std::size_t reply, const Portion& portion) final;
  std::string end_stream(std::span<const Portion> last_portions) final;
  std::string fail_stream(const HttpError& error) final;

 protected:
  // All of a choice but its index. Each portion of a reply comes once, in order.
  virtual Json choice(std::size_t reply, const Portion& portion, bool streams) = 0;

  static Json finish_reason(const Portion& portion, bool called_tools = false);

 private:
  Json envelope(std::string_view object) const;
  Json numbered_choice(std::size_t reply, const Portion& portion, bool streams);
  void add_totals(std::span<const Portion> replies, Json& envelope) const;

  Names names_;
  std::string id_;
  std::string model_;
  std::int64_t created_ = unix_time();
  std::size_t choices_;  // of each prompt
  bool streams_usage_ = false;
};

}  // namespace scoria::server
