// What the fuzzers share. Each defines fuzz(), which libFuzzer calls with every input that it makes.
#pragma once

#include <filesystem>
#include <source_location>
#include <string_view>

namespace scoria {

// To throw an Error is to refuse the input, which is fine. Any other exception is a finding.
void fuzz(std::string_view input);

// A finding, unless `holds`.
void expect(bool holds, std::string_view what, std::source_location where = std::source_location::current());

// A folder that is empty as each input begins. It is in memory, where the system has such a place.
const std::filesystem::path& scratch_folder();

// Writes a file there, with its folders, and gives its path.
std::filesystem::path scratch_file(std::string_view name, std::string_view bytes);

}  // namespace scoria
