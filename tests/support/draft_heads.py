"""A tiny Qwen3.5 with a multi-token head, which is transformers' MtpLayer."""

from pathlib import Path

import safetensors.torch
import torch
from transformers import PreTrainedModel
from transformers.modeling_layers import MtpLayer

from support import reference_models as reference
from support.gguf_converter import convert, tensors

# MtpLayer's name, the published checkpoints', and GGUF's.
_MODULES = [
    ("eh_proj", "fc", "eh_proj"),
    ("enorm", "pre_fc_norm_embedding", "enorm"),
    ("hnorm", "pre_fc_norm_hidden", "hnorm"),
    ("post_norm", "norm", "shared_head_norm"),
]


class WithHead:
    def __init__(self, model: PreTrainedModel):
        self.model = model
        self.like = model.config.layer_types.index("full_attention")
        layer = model.model.layers[self.like]
        self.head = MtpLayer(model.config, type(layer), type(layer.input_layernorm), self.like).eval()
        generator = torch.Generator().manual_seed(1)
        for tensor in self.head.state_dict().values():
            tensor.normal_(0, model.config.hidden_size**-0.5 if tensor.ndim > 1 else 0.3, generator=generator)

    def save(self, folder: Path) -> Path:
        self.model.save_pretrained(folder)
        file = folder / "model.safetensors"
        stored = {name: tensor.clone() for name, tensor in safetensors.torch.load_file(file).items()}
        stored |= {f"mtp.layers.0.{name}": tensor for name, tensor in self.head.mtp_block.state_dict().items()}
        stored |= {f"mtp.{saved}.weight": getattr(self.head, name).weight.detach() for name, saved, _ in _MODULES}
        safetensors.torch.save_file(stored, file, {"format": "pt"})
        return folder

    def convert(self, path: Path) -> Path:
        config, layers = self.model.config, self.model.model.layers
        own, target = layers[self.like], f"blk.{config.num_hidden_layers}."
        layers[self.like] = self.head.mtp_block
        swapped = dict(tensors.stored(self.model, fuse_experts=False))
        layers[self.like] = own
        source = f"blk.{self.like}."
        layer = {name.replace(source, target): values for name, values in swapped.items() if name.startswith(source)}
        for name, _, stored in _MODULES:
            values = getattr(self.head, name).weight.detach().numpy()
            layer[f"{target}nextn.{stored}.weight"] = values + 1 if values.ndim == 1 else values
        return convert(self.model, path, draft_layer=layer)

    @torch.inference_mode()
    def guesses(self, tokens: list[int], count: int) -> list[int]:
        body = self.model.model
        hidden = body(torch.tensor([tokens[:-1]]), use_cache=False).last_hidden_state
        following = tokens[1:]
        for _ in range(count):
            positions = torch.arange(len(following)).expand(3, 1, -1)
            mask = torch.full((len(following),) * 2, -torch.inf).triu(1)[None, None]
            embedded = body.embed_tokens(torch.tensor([following]))
            last = self.head(embedded, hidden, body.rotary_emb(hidden, positions), mask, positions[0], None)[:, -1:]
            following = [*following, int(self.model.lm_head(last).argmax())]
            hidden = torch.cat([hidden, last], dim=1)
        return following[-count:]


def tiny_with_head(variant: str = "qwen3.5", **changes: object) -> WithHead:
    return WithHead(reference.tiny_model(variant, **changes))
