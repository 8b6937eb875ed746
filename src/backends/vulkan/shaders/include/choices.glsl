// The experts that each token has chosen, best first, as routing.glsl leaves them: [tokens, CHOSEN].

layout(constant_id = 90) const uint CHOSEN = 1;

struct Choice {
  uint expert;
  float weight;
};

layout(binding = 12) readonly buffer Choices { Choice choices[]; };
