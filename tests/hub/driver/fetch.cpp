// scoria_fetch NAME [vocabulary]: prints the path that hub::fetch gives, so that tests can serve files of any contents.
#include <scoria/error.hpp>

#include "base/log.hpp"
#include "hub/hub.hpp"

int main(int argc, char** argv) {
  using namespace scoria;
  if (argc < 2) return 2;
  set_log_sink([](LogLevel, std::string_view line) { fmt::print(stderr, "{}\n", line); });
  try {
    fmt::print("{}", hub::fetch(argv[1], argc > 2 ? hub::Parts::vocabulary : hub::Parts::whole).string());
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
