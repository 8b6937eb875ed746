// The sampler's randomness. Host twin: graph/noise.hpp.

uint mix_bits(uint x) {
  x = (x ^ (x >> 16)) * 0x85EBCA6Bu;
  x = (x ^ (x >> 13)) * 0xC2B2AE35u;
  return x ^ (x >> 16);
}

float gumbel_noise(uvec2 key, uint token) {
  uint bits = mix_bits(mix_bits(token ^ key.x) + key.y);
  float u = (float(bits) + 0.5) / 4294967296.0;
  // Winners have a small u, where log(1 - u) loses its digits and the series does not.
  float series = u * (1 + u * (0.5 + u * (1.0 / 3 + u * 0.25)));
  return -log(u < 0.03125 ? series : -log((float(~bits) + 0.5) / 4294967296.0));
}
