#include "trust/audit_reader.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/thread_pool.hpp"
#include "trust/log_lines.hpp"

namespace scoria::trust {
namespace {

constexpr std::size_t kBatchLines = 1024;  // whose signatures are checked side by side

struct Entry {
  std::string line;
  std::string origin;
  std::optional<Record> record;
  std::exception_ptr fault;

  void check_signature() {
    try {
      record.emplace(line, origin);
    } catch (const Error&) {
      fault = std::current_exception();  // an earlier line's comes first
    }
  }
};

void extend(Chain& chain, const Entry& entry) {
  if (entry.fault) std::rethrow_exception(entry.fault);
  const Record& record = *entry.record;
  if (chain.records > 0 && record.key != chain.key) {
    fail(ErrorKind::bad_file, "{}, record {}, is signed by another key than the lines before it.", entry.origin,
         in_quotes(record.id));
  }
  if (record.previous != chain.head) {
    fail(ErrorKind::bad_file, "{}, record {}, does not follow {}: records have been dropped or moved.", entry.origin,
         in_quotes(record.id), chain.head ? "the line before it" : "the start of a log");
  }
  chain.key = record.key;
  chain.head = line_hash(entry.line);
  ++chain.records;
}

}  // namespace

std::vector<std::string> last_lines(const std::filesystem::path& log, int count) {
  LinesBackward lines(log);
  std::vector<std::string> last;
  while (std::ssize(last) < count) {
    std::optional<LogLine> line = lines.next();
    if (!line) break;
    if (!line->is_torn()) last.push_back(std::move(line->text));
  }
  std::ranges::reverse(last);
  return last;
}

std::optional<Receipt> find_receipt(const std::filesystem::path& log, std::string_view id, const DeviceKey& key) {
  const std::string start = record_start(id);
  LinesBackward lines(log);
  while (std::optional<LogLine> line = lines.next()) {
    if (!line->text.starts_with(start) || line->is_torn()) continue;
    if (Record(line->text, "The record").key != key.signing_key(Scheme::ed25519).public_key()) {
      fail(ErrorKind::not_found, "Only the machine that signed record {} has its salt. Get the receipt there.",
           in_quotes(id));
    }
    return Receipt{std::move(line->text), salt_of(id, key)};
  }
  return std::nullopt;
}

Chain verify_chain(const std::filesystem::path& log, const std::function<void(const Bytes&)>& check_key,
                   const std::optional<Digest>& saved_head) {
  LinesForward lines(log);
  ThreadPool threads;
  Chain chain;
  bool has_saved_head = !saved_head;
  for (std::optional<LogLine> line = lines.next(); line;) {
    std::vector<Entry> batch;
    for (; line && batch.size() < kBatchLines; line = lines.next()) {
      if (line->is_torn()) {
        chain.torn_bytes = line->end - line->start;
      } else {
        batch.push_back({std::move(line->text), fmt::format("Line {} of {}", lines.line_number(), quoted_path(log))});
      }
    }
    threads.for_each(std::ssize(batch), [&](std::int64_t index) { batch[index].check_signature(); });
    for (const Entry& entry : batch) {
      extend(chain, entry);
      if (chain.records == 1) check_key(chain.key);
      has_saved_head = has_saved_head || chain.head == saved_head;
    }
  }
  if (!has_saved_head) {
    fail(ErrorKind::bad_file, "None of the {} records of {} is the saved head: the log has been cut off or replaced.",
         chain.records, quoted_path(log));
  }
  return chain;
}

}  // namespace scoria::trust
