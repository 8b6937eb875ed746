// What it takes to turn an agent's request into the chat request that read_chat_tasks() reads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/reply_fields.hpp"

namespace scoria::server {

// Makes chat messages of a conversation's pieces. Those that follow one another in one role are one message.
class Transcript {
 public:
  void add_text(std::string_view role, const std::string& text);
  void add_reasoning(const std::string& text);
  void add_call(const std::string& id, const std::string& name, Json arguments);
  void add_result(const std::string& call_id, const std::string& text);

  Json take() { return std::move(messages_); }

 private:
  Json& message_of(std::string_view role);

  Json messages_ = Json::array();
};

void append_paragraph(std::string& text, std::string_view paragraph);

// Stands for what a model of text cannot read, such as "an image". A refusal would end the agent's session, since each
// later request holds the same history.
std::string placeholder_for(std::string_view what);

// Whether a tool of this type is one that the API's owner runs, and that agents offer whether or not they need it.
bool is_hosted_tool(std::string_view type);

// `parameters` may be absent.
Json function_tool(const std::string& name, const std::string& description, const Field& parameters, bool strict);

// As a chat request's tool_choice names it.
Json named_tool(const std::string& name);

// A response_format.
Json schema_format(const Field& schema, bool strict);

// Always an object: text that is none, as from a call that was cut off, becomes the value of "malformed_arguments".
Json parse_arguments(const std::string& text);

// Clients send back a block's signature or encrypted content unread, so reasoning can travel in those. It is not
// hidden.
std::string pack_reasoning(const std::string& text);
std::string unpack_reasoning(const Field& field);  // empty if it is another server's

// Puts the members of `chat` into the request. That voids every Field into it.
void rewrite(RequestBody& body, Json chat);

// An event whose name is also its data's "type".
std::string typed_event(const std::string& type, const Json& members);

}  // namespace scoria::server
