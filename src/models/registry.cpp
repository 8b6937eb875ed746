#include "base/display.hpp"
#include "base/error.hpp"
#include "models/family.hpp"

namespace scoria::models {

extern const Family kLlama;
extern const Family kGpt2;

const Family& find_family(std::string_view name) {
  std::string known;
  for (const Family* family : {&kLlama, &kGpt2}) {
    if (family->name == name) return *family;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", family->name);
  }
  fail(ErrorKind::unsupported, "The architecture {} is not supported. Use a model of one of these: {}.",
       in_quotes(name), known);
}

}  // namespace scoria::models
