#include "trust/linux/driver_survey.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <sstream>

namespace scoria::trust {
namespace {

// Empty if the child cannot start, or fails.
std::string answer_of_child(const std::function<std::string()>& question) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const pid_t child = fork();
  if (child == 0) {
    try {
      const std::string answer = question();
      FILE* pipe = fdopen(ends[1], "w");
      const bool is_sent =
          pipe != nullptr && std::fwrite(answer.data(), answer.size(), 1, pipe) == 1 && std::fflush(pipe) == 0;
      _exit(is_sent ? 0 : 1);
    } catch (...) {
      _exit(1);
    }
  }
  close(ends[1]);
  std::string answer;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(ends[0], piece.data(), piece.size()))) > 0;) {
    answer.append(piece.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return answer;
}

}  // namespace

// The child's answer is a row of entries, each a letter for its kind, a text and a NUL.
DriverSurvey survey_drivers(const std::function<std::vector<std::string>()>& list_devices) {
  const std::string answer = answer_of_child([&] {
    std::string entries;
    for (const std::string& device : list_devices()) entries += 'D' + device + '\0';
    const auto add_library = [](dl_phdr_info* library, std::size_t /*size*/, void* text) {
      *static_cast<std::string*>(text) += 'L' + std::string(library->dlpi_name) + '\0';
      return 0;
    };
    dl_iterate_phdr(add_library, &entries);
    return entries;
  });
  DriverSurvey survey;
  std::istringstream stream(answer);
  for (std::string entry; std::getline(stream, entry, '\0');) {
    if (entry.starts_with('D')) survey.devices.push_back(entry.substr(1));
    if (entry.starts_with('L')) survey.libraries.emplace_back(entry.substr(1));
  }
  return survey;
}

}  // namespace scoria::trust
