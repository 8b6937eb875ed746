#include "text/grammar/schema/string_formats.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/error.hpp"

namespace scoria::grammar {
namespace {

std::string date() {
  const std::string_view day = R"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
  const std::string_view multiple_of_four = "(0[48]|[2468][048]|[13579][26])";
  return fmt::format(R"((?!0000)(\d\d\d\d-({0})|(\d\d{1}|{1}00)-02-29))", day, multiple_of_four);
}

std::string ipv6() {
  const std::string_view group = "[0-9a-fA-F]{1,4}";
  const auto groups = [&](int min, int max) { return fmt::format("({0}(:{0}){{{1},{2}}})", group, min - 1, max - 1); };
  std::string forms = fmt::format("{}|::{}?|{}::", groups(8, 8), groups(1, 7), groups(7, 7));
  for (int before = 1; before < 7; ++before) {
    forms += fmt::format("|{}::{}?", groups(before, before), groups(1, 7 - before));
  }
  return "(" + forms + ")";
}

std::map<std::string_view, std::string> make_patterns() {
  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string clock = R"(T(\d{1,9}H(\d{1,9}M(\d{1,9}S)?)?|\d{1,9}M(\d{1,9}S)?|\d{1,9}S))";
  const std::string calendar = R"((\d{1,9}Y(\d{1,9}M(\d{1,9}D)?)?|\d{1,9}M(\d{1,9}D)?|\d{1,9}D))";
  const std::string octet = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string label = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,60}[a-zA-Z0-9])?";  // four of them fit a name's 253 characters
  const std::string host = label + R"((\.)" + label + "){0,3}";
  const std::string path = R"(([\w.~!$&'()*+,;=:@/?-]|%[0-9a-fA-F]{2})*)";
  return {
      {"date", date()},
      {"time", time},
      {"date-time", date() + "T" + time},
      {"duration", "P(" + calendar + "(" + clock + ")?|" + clock + R"(|\d{1,9}W))"},
      {"uuid", "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"},
      {"ipv4", octet + R"((\.)" + octet + "){3}"},
      {"ipv6", ipv6()},
      {"hostname", host},
      {"email", R"((?=[^@]{1,64}@.*\.)[\w%+'-]+(\.[\w%+'-]+)*@)" + host},
      {"uri", R"([a-z][a-z0-9+.-]{0,15}:(//[\w.-]+(:\d{1,4})?([/?])" + path + R"()?|\w)" + path + ")(#" + path + ")?"},
  };
}

}  // namespace

std::string format_pattern(std::string_view name) {
  static const std::map<std::string_view, std::string> patterns = make_patterns();
  const auto found = patterns.find(name);
  if (found == patterns.end()) {
    fail(ErrorKind::unsupported, "it is none of {}", fmt::join(std::views::keys(patterns), ", "));
  }
  return "^" + found->second + "$";
}

}  // namespace scoria::grammar
