#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/wire.hpp"

namespace scoria::server {

// For the APIs whose one reply is a list of blocks, each of which a stream opens, extends and closes.
class BlockWire : public Wire {
 public:
  std::string stream(std::size_t reply, const Portion& portion) final;

 protected:
  enum class Kind : std::uint8_t { reasoning, text, call };

  struct Block {
    Kind kind;
    std::string id;    // with no prefix
    std::string name;  // of a call's tool
    std::string text;  // or its arguments
  };

  // These word the events of the last block.
  virtual std::string open(const Block& block) = 0;
  virtual std::string extend(const Block& block, const std::string& text) = 0;
  virtual std::string close(const Block& block) = 0;

  const std::vector<Block>& blocks() const { return blocks_; }
  std::size_t last_index() const { return blocks_.size() - 1; }
  // From just before the last block is closed.
  const std::optional<ReplySummary>& summary() const { return summary_; }

 private:
  void add(Kind kind, const std::string& name, const std::string& text, std::string& events);

  std::vector<Block> blocks_;
  std::optional<ReplySummary> summary_;
};

}  // namespace scoria::server
