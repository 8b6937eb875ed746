#include "engine/ranks/messages.hpp"

#include <algorithm>

#include "formats/byte_reader.hpp"

namespace scoria {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SamplerSettings, temperature, top_k, top_p, min_p, repeat_penalty, seed)

namespace {

template <typename T>
void append(mpi::Bytes& bytes, std::span<const T> items) {
  const std::span<const std::byte> raw = std::as_bytes(items);
  bytes.insert(bytes.end(), raw.begin(), raw.end());
}

void append_number(mpi::Bytes& bytes, std::uint64_t number) {
  append(bytes, std::span<const std::uint64_t>(&number, 1));
}

Json list_json(std::span<const std::int32_t> list) {
  return std::vector(list.begin(), list.end());
}

}  // namespace

// The header as MessagePack, and then each value's id and floats. All lists begin with their length.
mpi::Bytes encode_message(const Json& header, const Passed& values) {
  const std::vector<std::uint8_t> packed = Json::to_msgpack(header);
  mpi::Bytes bytes;
  append_number(bytes, packed.size());
  append(bytes, std::span(packed));
  for (const auto& [id, floats] : values) {
    append_number(bytes, static_cast<std::uint64_t>(id));
    append_number(bytes, floats.size());
    append(bytes, std::span(floats));
  }
  return bytes;
}

RankMessage decode_message(std::span<const std::byte> bytes) {
  ByteReader reader(bytes, "Another rank's message");
  RankMessage message;
  message.header = Json::from_msgpack(reader.read_string());
  while (!reader.rest().empty()) {
    std::vector<float>& floats = message.values[static_cast<ValueId>(reader.read<std::uint64_t>())];
    const std::span<const std::byte> raw = reader.take(reader.read<std::uint64_t>(), sizeof(float));
    floats.resize(raw.size() / sizeof(float));
    std::ranges::copy(raw, std::as_writable_bytes(std::span(floats)).begin());
  }
  return message;
}

Json step_json(const Step& step) {
  Json json{{"generated", step.generated}, {"spans", Json::array()}, {"outputs", Json::array()}};
  for (const Span& span : step.spans) {
    json["spans"].push_back({{"sequence", span.sequence},
                             {"position", span.first_position},
                             {"tokens", list_json(span.tokens)},
                             {"whole", list_json(span.pages.whole)},
                             {"window", list_json(span.pages.window)},
                             {"in", span.state_in},
                             {"out", span.state_out},
                             {"shift", span.rope_shift},
                             {"drafted", span.drafted}});
  }
  for (const Output& output : step.outputs) {
    json["outputs"].push_back({{"row", output.row}, {"sampler", output.sampler}, {"recent", list_json(output.recent)}});
  }
  return json;
}

ReceivedStep::ReceivedStep(const Json& json) : step_{.generated = json.at("generated")} {
  for (const Json& span : json.at("spans")) {
    step_.spans.push_back({.sequence = span.at("sequence"),
                           .first_position = span.at("position"),
                           .tokens = keep(span.at("tokens")),
                           .pages = {.whole = keep(span.at("whole")), .window = keep(span.at("window"))},
                           .state_in = span.at("in"),
                           .state_out = span.at("out"),
                           .rope_shift = span.at("shift"),
                           .drafted = span.at("drafted")});
  }
  for (const Json& output : json.at("outputs")) {
    step_.outputs.push_back({.row = output.at("row"),
                             .sampler = output.at("sampler").get<SamplerSettings>(),
                             .recent = keep(output.at("recent"))});
  }
}

std::span<const std::int32_t> ReceivedStep::keep(const Json& list) {
  return lists_.emplace_back(list.get<std::vector<std::int32_t>>());
}

}  // namespace scoria
