// Where each quantized type keeps its bits. unpack() and pack() only move them; quant/codings.hpp gives them meaning.
#pragma once

#include <cstddef>

#include "quant/weight_type.hpp"

namespace scoria::layout {

void unpack_q8_0(const std::byte* block, UnpackedBlock& out);
void unpack_q4_0(const std::byte* block, UnpackedBlock& out);
void unpack_q4_k(const std::byte* block, UnpackedBlock& out);
void unpack_q5_k(const std::byte* block, UnpackedBlock& out);
void unpack_q6_k(const std::byte* block, UnpackedBlock& out);

void pack_q8_0(const UnpackedBlock& in, std::byte* block);
void pack_q4_0(const UnpackedBlock& in, std::byte* block);
void pack_q4_k(const UnpackedBlock& in, std::byte* block);
void pack_q5_k(const UnpackedBlock& in, std::byte* block);
void pack_q6_k(const UnpackedBlock& in, std::byte* block);

}  // namespace scoria::layout
