// Which rows of a matrix a workgroup has to choose from: its "own" rows. They are all that the bound slab holds, or, in a
// stack of experts, those of one expert. A slab holds whole experts.

layout(constant_id = 83) const uint EXPERT_ROWS = 0;  // 0 unless the matrix is a stack of experts

uint expert = 0;  // set by the kernel

bool slab_holds(uint index) {
  return index * EXPERT_ROWS - push.first_row < push.rows;
}

uint own_rows() {
  return EXPERT_ROWS == 0 ? push.rows : EXPERT_ROWS;
}

uint slab_row(uint own_row) {
  return EXPERT_ROWS == 0 ? own_row : expert * EXPERT_ROWS - push.first_row + own_row;
}

// Counts the rows that make one row of results.
uint output_row(uint own_row) {
  return EXPERT_ROWS == 0 ? push.first_row + own_row : own_row;
}
