// Sums over a workgroup, in a fixed order and with no subgroup operation. THREADS is a multiple of 16.

shared float thread_terms[THREADS];
shared float sixteenths[16];

// The three phases, with a barrier between each and the next. A kernel that has such barriers anyway calls them itself.
void offer_term(float term) {
  thread_terms[thread] = term;
}

void add_terms() {
  if (thread >= 16) return;
  float sum = 0;
  [[unroll]] for (uint i = 0; i < THREADS; i += 16) sum += thread_terms[i + thread];
  sixteenths[thread] = sum;
}

float sum_of_terms() {
  float sum = 0;
  [[unroll]] for (uint i = 0; i < 16; ++i) sum += sixteenths[i];
  return sum;
}

float workgroup_sum(float term) {
  offer_term(term);
  barrier();
  add_terms();
  barrier();
  return sum_of_terms();
}
