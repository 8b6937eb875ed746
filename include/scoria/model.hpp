// A model's logits, for those who score text or choose tokens by themselves.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <scoria/error.hpp>
#include <scoria/export.hpp>
#include <scoria/options.hpp>
#include <scoria/v1.hpp>
#include <span>
#include <string>
#include <vector>

namespace scoria::v1 {

// Weights on a device, and the cache of one sequence. For one thread at a time.
class Model {
 public:
  enum class Rows { all, last };

  // `model` is a GGUF file or a checkpoint folder. Of `options`, those about replies have no effect, and `audit` and
  // `prune` are refused.
  SCORIA_API static Model load(const std::filesystem::path& model, const EngineOptions& options = {});

  SCORIA_API Model(Model&& other) noexcept;
  SCORIA_API Model& operator=(Model&& other) noexcept;
  SCORIA_API ~Model();

  // Adds `tokens` to the sequence, and waits for the logits of what follows each, or only the last:
  // [rows, vocabulary()]. Tokens that are refused change nothing. After a failure of the device the sequence is empty.
  SCORIA_API std::vector<float> forward(std::span<const std::int32_t> tokens, Rows rows = Rows::all);

  // Empties the sequence.
  SCORIA_API void reset();

  // The tokens in the sequence, and the most that it can have.
  SCORIA_API int length() const;
  SCORIA_API int context() const;

  SCORIA_API int vocabulary() const;

  // For people: which device runs the model, and why.
  SCORIA_API const std::string& device() const;

 private:
  class State;
  explicit Model(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace scoria::v1
