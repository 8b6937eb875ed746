#!/usr/bin/env python3
"""Print how much KL divergence each kind of matrix causes for a relative squared error of 1, and each layer's share.

The table of src/quantize/sensitivity.cpp is rounded from this. Noise of variance v on a weight costs v/2 times its
Fisher information, which is the mean square of its gradient when the labels are drawn from the model itself.
Needs torch and transformers.

    sensitivity.py HuggingFaceTB/SmolLM2-135M-Instruct TEXT_FILE...
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.pytorch_utils import Conv1D

GROUP = 32  # weights that share a scale, and so the size of their errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("texts", type=Path, nargs="+")
    parser.add_argument("--tokens", type=int, default=128, help="taken from the start of each text")
    args = parser.parse_args()
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())  # apart from a tied embedding

    harms: dict[str, float] = defaultdict(float)
    tokens = 0
    for text in args.texts:
        ids = tokenizer(text.read_text(encoding="utf-8")).input_ids[: args.tokens]
        logits = model(torch.tensor([ids])).logits[0]
        labels = torch.multinomial(logits.detach().softmax(-1), 1)[:, 0]
        model.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(logits, labels, reduction="sum"))
        tokens += len(ids)
        for name, module in model.named_modules():
            if isinstance(module, torch.nn.Linear | torch.nn.Embedding | Conv1D) and module.weight.grad is not None:
                pair = [module.weight.detach(), module.weight.grad]
                weights, gradients = ((m.T if isinstance(module, Conv1D) else m).reshape(-1, GROUP) for m in pair)
                harms[name] += float((weights.square().mean(1) * gradients.square().sum(1)).sum()) / 2

    by_kind = defaultdict(list)
    for name, harm in harms.items():
        by_kind[re.sub(r"\.\d+\.", ".", name)].append(harm / tokens)
    for kind, layers in by_kind.items():
        print(f"{kind:40}{sum(layers):8.2f} ", *(f"{harm * len(layers) / sum(layers):.1f}" for harm in layers))


if __name__ == "__main__":
    main()
