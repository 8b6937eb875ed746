// scoria cache: shows or clears the quantized weights that are kept for the next start.
#include "base/display.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/text_table.hpp"
#include "quantize/weight_cache.hpp"

namespace scoria::cli {
namespace {

using quantize::CacheEntry;

std::string_view state_of(const CacheEntry& entry) {
  if (entry.source.path.empty()) return "unknown";
  if (entry.source.is_outdated()) return "outdated";
  return entry.is_complete() ? "ready" : "unfinished";
}

class CacheCommand final : public Command {
 public:
  Parameters parameters() override {
    return {{"WORD", &word_, "Take only the entries that have this in their model's path, or as their name"},
            {"--clear", &clear_, "Delete them"},
            {"--json", &json_, "Print JSON"}};
  }

  void run() override {
    std::vector<CacheEntry> entries = quantize::cache_entries();
    std::erase_if(entries, [&](const CacheEntry& entry) {
      return word_ && entry.folder.filename() != *word_ && entry.source.path.find(*word_) == std::string::npos;
    });
    clear_ ? clear(entries) : list(entries);
  }

 private:
  void list(const std::vector<CacheEntry>& entries) const {
    Json listed = Json::array();
    Table table{{"NAME", "SIZE", "STATE", "QUANT", "MODEL"}};
    for (const CacheEntry& entry : entries) {
      const std::string name = entry.folder.filename().string();
      listed.push_back({{"name", name},
                        {"size", entry.bytes()},
                        {"state", state_of(entry)},
                        {"quant", entry.recipe_name},
                        {"summary", entry.recipe_summary},
                        {"recipe", entry.recipe_text},
                        {"model", entry.source.path}});
      table.push_back({name, human_size(entry.bytes()), std::string(state_of(entry)), printable(entry.recipe_name),
                       printable(entry.source.path)});
    }
    const std::filesystem::path folder = quantize::weight_cache_folder();
    if (json_) return print_json({{"folder", folder.string()}, {"entries", std::move(listed)}});
    if (entries.empty()) return log_info("{} holds no such weights.", quoted_path(folder));
    print_result(section(fmt::format("Quantized weights in {}", quoted_path(folder)), table));
  }

  void clear(const std::vector<CacheEntry>& entries) const {
    std::uint64_t freed = 0;
    for (const CacheEntry& entry : entries) {
      const std::uint64_t bytes = entry.bytes();
      if (entry.remove()) {
        freed += bytes;
      } else {
        log_warning("{} stays, since another process is writing it.", entry.folder.filename().string());
      }
    }
    if (json_) return print_json({{"freed", freed}});
    print_result(fmt::format("Freed {}.\n", human_size(freed)));
  }

  std::optional<std::string> word_;
  bool clear_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_cache_command() {
  return std::make_unique<CacheCommand>();
}

}  // namespace scoria::cli
