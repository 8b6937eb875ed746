#pragma once

#include <memory>
#include <optional>
#include <string>

namespace scoria::cli {

// Reads from the terminal, with editing keys and a history that is never saved. It draws on stderr.
class LineEditor {
 public:
  LineEditor();
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // The next line without its end, or nothing after Ctrl-D. Ctrl-C gives an empty line, if SIGINT is being caught.
  // Pasted text counts as part of the line, however many line breaks it holds.
  std::optional<std::string> read_line();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace scoria::cli
