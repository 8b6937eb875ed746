#include "formats/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/text_file.hpp"

namespace scoria {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  std::string_view description;
  std::string_view remedy;
};

constexpr std::string_view kUseOther = "Use a GGUF or safetensors version of the model.";
constexpr std::string_view kUnpack = "Unpack it first.";
constexpr std::string_view kOldGgml = "in the old GGML format";
constexpr std::string_view kPickle = "a Python pickle, as PyTorch saves";

// No text begins like these.
constexpr std::array kBinarySignatures{
    Signature{"PK\x03\x04", "a zip archive, as PyTorch saves", kUseOther},
    Signature{"\x80\x02", kPickle, kUseOther},
    Signature{"\x80\x03", kPickle, kUseOther},
    Signature{"\x80\x04", kPickle, kUseOther},
    Signature{"\x80\x05", kPickle, kUseOther},
    Signature{"\x89HDF", "an HDF5 file, as Keras saves", kUseOther},
    Signature{"\x1F\x8B", "compressed with gzip", kUnpack},
    Signature{"\x28\xB5\x2F\xFD", "compressed with zstd", kUnpack},
    Signature{"\0\0\0\0\0\0\0\0"sv, "blank, as an unfinished download is", "Download it again."},
};

constexpr std::array kPrintableSignatures{
    Signature{"lmgg", kOldGgml, kUseOther},
    Signature{"fmgg", kOldGgml, kUseOther},
    Signature{"tjgg", kOldGgml, kUseOther},
    Signature{"GGUF", "a GGUF file", "Give its own path as the model."},
    Signature{"{", "JSON text", "Give a GGUF file, or the folder that holds config.json."},
};

constexpr std::size_t kLookAhead = 256;

void refuse_signatures(std::span<const Signature> signatures, std::string_view bytes, std::string_view origin,
                       std::string_view wanted) {
  for (const Signature& signature : signatures) {
    if (bytes.starts_with(signature.start)) {
      fail(ErrorKind::bad_file, "{} is not {}: it is {}. {}", origin, wanted, signature.description, signature.remedy);
    }
  }
}

// Object stores write their errors in XML.
bool is_web_page(std::string_view text) {
  constexpr std::array kStarts{"<!doctype html"sv, "<html"sv, "<head>"sv, "<?xml "sv};
  std::string head = ascii_lowercase(text.substr(0, kLookAhead));
  head.erase(0, head.find_first_not_of(" \t\r\n"));
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return head.starts_with(start); });
}

void refuse_placeholder(std::string_view text, std::string_view origin) {
  if (text.starts_with("version https://git-lfs")) {
    fail(ErrorKind::bad_file, "{} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its folder.",
         origin);
  }
  if (is_web_page(text)) {
    fail(ErrorKind::bad_file, "{} is a web page, not the file itself. Use the page's download link.", origin);
  }
}

}  // namespace

void fail_damaged(std::string_view origin, std::string_view fault) {
  fail(ErrorKind::bad_file, "{} is damaged: {}. Download or convert it again.", origin, fault);
}

void fail_unimplemented(std::string_view origin, std::string_view key, std::string_view value) {
  fail(ErrorKind::unsupported, "{} sets {} to {}, which scoria does not implement. Use a model without it.", origin,
       key, value);
}

std::string decode_model_text(std::string_view bytes, std::string_view origin) {
  refuse_signatures(kBinarySignatures, bytes, origin, "text");
  std::string text = decode_text(bytes, origin);
  refuse_placeholder(text, origin);
  return text;
}

void fail_foreign(std::string_view bytes, std::string_view origin, std::string_view wanted) {
  if (bytes.empty()) fail(ErrorKind::bad_file, "{} is empty. Download it again.", origin);
  refuse_signatures(kBinarySignatures, bytes, origin, wanted);
  refuse_signatures(kPrintableSignatures, bytes, origin, wanted);
  refuse_placeholder(decode_text(bytes.substr(0, kLookAhead), origin), origin);
  constexpr std::size_t kShownBytes = 16;
  fail(ErrorKind::bad_file, "{} is not {}: it begins with {}. Give a GGUF file, or a folder of safetensors files.",
       origin, wanted, in_quotes(bytes, kShownBytes));
}

}  // namespace scoria
