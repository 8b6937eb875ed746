#include "cli/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>
#include <optional>
#include <utility>

#include "base/display.hpp"
#include "base/system.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::uint64_t kSmallestShown = 1'000'000;  // smaller files are there before a bar could be read
constexpr std::size_t kBarWidth = 20;
constexpr std::size_t kNarrowestTerminal = 70;  // holds the bar and the figures

class Display {
 public:
  explicit Display(std::string_view work) : work_(work) {}
  ~Display() {
    if (bar_ && !bar_->is_completed()) std::fputc('\n', stderr);  // or the error would be written over the bar
  }
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;

  void show(const hub::Progress& progress) {
    if (progress.total < kSmallestShown) return;
    const Clock::time_point now = Clock::now();
    if (progress.file != file_ || progress.done < first_byte_) begin(progress, now);
    const bool finished = progress.done == progress.total;
    if (!finished && now - shown_ < (bar_ ? 100ms : 10s)) return;
    shown_ = now;
    if (bar_) {
      draw(progress, figures(progress, now));
    } else {
      print_remark(fmt::format("  {}% {}", percent(progress), figures(progress, now)));
    }
  }

 private:
  void begin(const hub::Progress& progress, Clock::time_point now) {
    file_ = progress.file;
    first_byte_ = progress.done;
    started_ = shown_ = now;
    print_remark(fmt::format("{} {} ({})", work_, in_quotes(file_), human_size(progress.total)));
    if (terminal_width() < kNarrowestTerminal || environment_variable("TERM") == "dumb") return bar_.reset();
    namespace option = indicators::option;
    bar_.emplace(option::BarWidth{kBarWidth}, option::ShowPercentage{true}, option::Stream{std::cerr});
  }

  void draw(const hub::Progress& progress, const std::string& text) {
    bar_->set_option(indicators::option::PostfixText{text});
    bar_->set_progress(percent(progress));
  }

  static std::size_t percent(const hub::Progress& progress) { return progress.done * 100 / progress.total; }

  std::string figures(const hub::Progress& progress, Clock::time_point now) const {
    const double seconds = std::max(std::chrono::duration<double>(now - started_).count(), 1e-3);
    const auto speed = static_cast<std::uint64_t>(static_cast<double>(progress.done - first_byte_) / seconds);
    std::string text = fmt::format("{}, {}/s", human_size(progress.done), human_size(speed));
    if (speed == 0 || progress.done == progress.total) return text;
    const std::uint64_t left = (progress.total - progress.done) / speed;
    return fmt::format("{}, {}:{:02} left", text, left / 60, left % 60);
  }

  std::string_view work_;
  std::string file_;
  std::uint64_t first_byte_ = 0;  // where this run took the file up
  Clock::time_point started_;
  Clock::time_point shown_;
  std::optional<indicators::ProgressBar> bar_;
};

}  // namespace

hub::ProgressCallback progress_bar() {
  return
      [display = std::make_shared<Display>("Downloading")](const hub::Progress& progress) { display->show(progress); };
}

quantize::Progress quantizing_bar(std::string model) {
  return [display = std::make_shared<Display>("Quantizing"), model = std::move(model)](auto done, auto total) {
    display->show({model, done, total});
  };
}

}  // namespace scoria::cli
