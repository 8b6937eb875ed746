// The fields of a request that say how its replies are drawn, on whichever route.
#pragma once

#include <limits>
#include <vector>

#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

inline constexpr int kMaxTopLogprobs = 20;
inline constexpr int kAnyCount = std::numeric_limits<int>::max();

// A task with no prompt yet. Refuses the fields that would change an answer and that scoria does not implement.
Task read_reply_fields(RequestBody& body, const Offer& offer);

// For routes that have other names for these fields.
std::optional<int> read_max_tokens(const Field& field);
StopScanner read_stops(const Field& field);

// Takes a field out of the request, for a route that implements what read_reply_fields() would refuse.
Json take_field(RequestBody& body, std::string_view key);

// `n`.
int read_choice_count(RequestBody& body);

// Appends `count` replies to one task, each with a seed of its own.
void add_choices(const Task& task, int count, std::vector<Task>& tasks);

// Refuses `field` unless it is absent or asks for no more than `neutral`, which is JSON.
void refuse_unless(const Field& field, std::string_view neutral);

}  // namespace scoria::server
