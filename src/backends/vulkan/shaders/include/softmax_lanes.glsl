// Joins softmax-weighted sums that lanes of a workgroup made over different keys. Include after attention.glsl.

layout(constant_id = 70) const uint LANES = 1;

// Weights are exp(score - largest), not yet divided by their total.
struct Partial {
  float largest;
  float total;
  vec4 sum;
};

shared vec2 lane_weights[LANES];  // largest, total
shared vec4 lane_sums[LANES][HEAD_DIM / 4];

Partial join_lanes(uint quad) {
  Partial joined = Partial(LOWEST, 0, vec4(0));
  [[unroll]] for (uint lane = 0; lane < LANES; ++lane) joined.largest = max(joined.largest, lane_weights[lane].x);
  [[unroll]] for (uint lane = 0; lane < LANES; ++lane) {
    float factor = exp(lane_weights[lane].x - joined.largest);
    joined.total += factor * lane_weights[lane].y;
    joined.sum += factor * lane_sums[lane][quad];
  }
  return joined;
}

// What a query's whole context gives. A head's sink joins the total here.
vec4 result_of(Partial whole, uint head) {
  if (!SINKS) return whole.sum / whole.total;
  float largest = max(whole.largest, sinks[head]);
  float fade = exp(whole.largest - largest);
  return whole.sum * (fade / (fade * whole.total + exp(sinks[head] - largest)));
}
