"""Prints src/quant/grid_tables.hpp. The grids are constants of the GGUF format, which the gguf package holds."""

import textwrap

import numpy as np
from gguf import quants

HEADER = """\
// The i-quant grids, made by tools/make_grids.py. An entry has a digit for each of its weights, the first lowest:
// 2 bits in entries of 8 weights, and 3 bits in entries of 4. grids.cpp gives the digits their values.
#pragma once

#include <array>
#include <cstdint>

namespace scoria::blocks {

// clang-format off"""

FOOTER = """\
// clang-format on

}  // namespace scoria::blocks"""

TYPES = {"Iq1": "IQ1_S", "Iq2Xxs": "IQ2_XXS", "Iq2Xs": "IQ2_XS", "Iq2S": "IQ2_S", "Iq3Xxs": "IQ3_XXS", "Iq3S": "IQ3_S"}


def table(name: str, type_name: str) -> str:
    quant = getattr(quants, type_name)
    quant.init_grid()
    count, width = quant.grid_shape
    digits = np.searchsorted(quant.grid_map, quant.grid.reshape(count, width))
    entries = (digits << np.arange(width) * (2 if width == 8 else 3)).sum(axis=1)
    numbers = " ".join(f"0x{entry:04X}," for entry in entries)
    rows = textwrap.fill(numbers, 120, initial_indent="    ", subsequent_indent="    ")
    return f"inline constexpr std::array<std::uint16_t, {count}> k{name}Digits{{\n{rows}\n}};"


if __name__ == "__main__":
    print(HEADER, "\n\n".join(table(*names) for names in TYPES.items()), FOOTER, sep="\n")
