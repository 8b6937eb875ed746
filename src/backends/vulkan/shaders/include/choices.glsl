// The experts that each token has chosen, best first, as route.comp leaves them: [tokens, CHOSEN].

layout(constant_id = 90) const uint CHOSEN = 1;

struct Choice {
  uint expert;
  float weight;
};

#ifdef WRITES_CHOICES
layout(binding = 12) writeonly buffer Choices { Choice choices[]; };
#else
layout(binding = 12) readonly buffer Choices { Choice choices[]; };
#endif
