#include "engine/ranks/followers.hpp"

#include <utility>

#include "base/error.hpp"
#include "engine/ranks/messages.hpp"

namespace scoria {

Followers::Followers(std::unique_ptr<mpi::Ring> ring) : ring_(std::move(ring)) {}

void Followers::check_same_model(const std::string& model) {
  const RankMessage greeting = receive(send("greet", {}));
  for (int rank = 1; const Json& theirs : greeting.header.at("answers")) {
    if (theirs != model) {
      fail(ErrorKind::bad_file, "Rank 0 has {}, but rank {} has {}. Give every rank the same scoria, files and flags.",
           model, rank, theirs.get<std::string>());
    }
    ++rank;
  }
}

void Followers::measure(const Assignment& assignment, std::vector<Fit::Share>& shares) {
  const RankMessage measured = receive(send("measure", {{"assignment", assignment}}));
  shares.front().backend = of_rank(0, shares.front().backend);
  for (const Json& share : measured.header.at("answers")) shares.push_back(share.get<Fit::Share>());
}

void Followers::start_loading() {
  send("load", {{"assignment", assignment_}});
}

const std::vector<Followers::Loaded>& Followers::finish_loading() {
  return loaded_ = receive(send("report", {})).header.at("answers").get<std::vector<Loaded>>();
}

Ticket Followers::submit(const Step& step, const Passed& passed) {
  return send("step", {{"step", step_json(step)}}, passed);
}

std::span<const TokenId> Followers::wait(Ticket ticket) {
  if (ticket > received_) receive(ticket).header.at("tokens").get_to(tokens_);
  return tokens_;
}

std::vector<float> Followers::read_logits(RowRange outputs) {
  wait(sent_);  // its failure is the one to report
  return std::move(receive(send("read", {{"rows", outputs}})).values.at(0));
}

Ticket Followers::send(const char* kind, Json header, const Passed& values) {
  header["kind"] = kind;
  header["number"] = ++sent_;
  ring_->send(encode_message(header, values));
  return sent_;
}

// Earlier answers belong to steps that have been given up.
RankMessage Followers::receive(Ticket number) {
  for (;;) {
    const std::optional<mpi::Bytes> bytes = ring_->receive();
    if (!bytes) fail(ErrorKind::device, "Rank {} has left. Start the job again.", count());
    RankMessage message = decode_message(*bytes);
    received_ = message.header.at("number");
    if (received_ < number) continue;
    if (!message.header.contains("error")) return message;
    const Json& error = message.header["error"];
    fail(error.at("kind").get<ErrorKind>(), "On rank {}: {}", error.at("rank").get<int>(),
         error.at("text").get<std::string>());
  }
}

std::string of_rank(int rank, const std::string& description) {
  return fmt::format("{} (rank {})", description, rank);
}

}  // namespace scoria
