#!/usr/bin/env python3
"""Chat, stream, embed and read logits through the Python package.

python tour.py HuggingFaceTB/SmolLM2-135M-Instruct
"""

import sys

import scoria


def main(name: str) -> None:
    engine = scoria.load(name, context=1024, pooling="mean")
    print(engine.device)

    messages = [{"role": "user", "content": "What is the capital of France?"}]
    stream = engine.stream(messages, temperature=0, max_tokens=24)
    for piece in stream:
        print(piece, end="", flush=True)

    messages += [{"role": "assistant", "content": stream.answer().text}, {"role": "user", "content": "And of Spain?"}]
    answer = engine.chat(messages, temperature=0, max_tokens=24)
    print(f"\n{answer.text}\n({answer.cached_tokens} of {answer.prompt_tokens} tokens were cached)")

    cat, kitten, tax = engine.embed(["A cat sleeps.", "A kitten naps.", "Taxes are due in April."])
    print(f"Similarity to the cat: kitten {cat @ kitten:.2f}, taxes {cat @ tax:.2f}")
    del engine  # a Model has its own copy of the weights

    model = scoria.Model(name, context=64)
    logits = model.logits(model.tokenize("The sky is", add_bos_eos=True), last=True)
    print("Likeliest after 'The sky is':", [model.detokenize([token]) for token in logits.argsort()[:-4:-1]])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1])
    except scoria.Error as error:
        sys.exit(f"error: {error}")
