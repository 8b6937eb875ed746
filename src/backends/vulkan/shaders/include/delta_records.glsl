// The delta rule in chunks of a sequence's tokens. With G[i] the log of the decay from the chunk's start through token
// i, and S the state at its start:
//
//   D   = T (V - e^G K S)              T = (I + A)^-1 diag(strength)
//   out = e^G Q S + P D                A[i, j] = strength[i] e^(G[i] - G[j]) k[i] . k[j]   for j < i
//   S  <- e^G[last] S + K' (e^(G[last] - G) D)       P[i, j] = e^(G[i] - G[j]) q[i] . k[j]   for j <= i
//
// All that does not depend on S is worked out for all chunks at once, and left in a record for each chunk and head.
// Host twin: tiles_of_delta.cpp.

const uint CHUNK = 32;
const uint OCTETS = KEY_DIM / 8;

// In vectors. The matrices are f16, T by columns and the others by rows. Tokens past the chunk's last change nothing.
const uint KEYS_AT = 0;
const uint QUERIES_AT = CHUNK * OCTETS;  // times e^G
const uint T_AT = 2 * CHUNK * OCTETS;
const uint P_AT = T_AT + CHUNK * CHUNK / 8;
const uint DECAYS_AT = P_AT + CHUNK * CHUNK / 8;  // f32: e^G, then e^(G[last] - G)
const uint RECORD_VECTORS = DECAYS_AT + 2 * CHUNK / 4;

uint record_start(uint chunk) {
  return (chunk * VALUE_HEADS + head) * RECORD_VECTORS;
}
