"""The tiny models that are held against transformers: a row for each family, and each setting that changes its sums.

No size is a multiple of a tile, the norms' epsilon is large enough to be missed, and every cap is low enough to bite.
"""

from dataclasses import dataclass, field, replace
from typing import Any

VOCABULARY = 203
WINDOW = 21


@dataclass(frozen=True)
class Variant:
    model_type: str
    settings: dict[str, Any] = field(default_factory=dict)  # of transformers' config
    lost_in_gguf: str | None = None  # a setting that the format has no key for
    llama_cpp_departs: str | None = None  # where it is known not to do as transformers does

    def but(
        self, *, lost_in_gguf: str | None = None, llama_cpp_departs: str | None = None, **settings: Any
    ) -> "Variant":
        return replace(
            self,
            settings=self.settings | settings,
            lost_in_gguf=lost_in_gguf or self.lost_in_gguf,
            llama_cpp_departs=llama_cpp_departs or self.llama_cpp_departs,
        )


def rope(kind: str, theta: float, **parameters: Any) -> dict[str, Any]:
    return {"rope_type": kind, "rope_theta": theta, **parameters}


def _family(model_type: str, **settings: Any) -> Variant:
    tokens = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": None}
    return Variant(model_type, tokens | settings)


def _decoder(model_type: str, **settings: Any) -> Variant:
    sizes = {"hidden_size": 72, "intermediate_size": 100, "num_hidden_layers": 2, "max_position_embeddings": 2048}
    heads = {"num_attention_heads": 3, "num_key_value_heads": 1}
    return _family(model_type, **sizes, **heads, rms_norm_eps=0.01).but(**settings)


def _longrope(original: int, **parameters: Any) -> dict[str, Any]:
    """Phi-3's settings for a model that was trained on `original` positions, and then stretched."""
    pairs = range(12)
    short, long = [1 + pair / 8 for pair in pairs], [1.5 + pair for pair in pairs]
    return {
        "original_max_position_embeddings": original,
        "rope_parameters": rope("longrope", 10000.0, short_factor=short, long_factor=long, **parameters),
    }


_WIDE_HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 40}
_EXPERTS = {"num_experts": 7, "num_experts_per_tok": 3, "moe_intermediate_size": 44}
_LOCAL, _GLOBAL = "sliding_attention", "full_attention"

_LLAMA3_ROPE = rope(
    "llama3", 500000.0, factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=128
)
_YARN = rope("yarn", 10000.0, factor=4.0, original_max_position_embeddings=512)

_LLAMA = _decoder("llama", num_key_value_heads=3)
_GPT2 = _family("gpt2", n_embd=72, n_layer=2, n_head=3, n_positions=200, layer_norm_epsilon=0.01)
_QWEN2 = _decoder("qwen2", rope_parameters=rope("default", 1e6))
_QWEN3 = _decoder("qwen3", **_WIDE_HEADS, rope_parameters=rope("default", 1e6))
_QWEN3_MOE = _decoder("qwen3_moe", **_WIDE_HEADS, **_EXPERTS, norm_topk_prob=True)
_QWEN35 = _decoder(
    "qwen3_5_text",
    **_WIDE_HEADS | {"head_dim": 48},
    num_hidden_layers=5,
    linear_num_key_heads=2,
    linear_num_value_heads=6,
    linear_key_head_dim=24,
    linear_value_head_dim=24,
    rope_parameters=rope("default", 1e5, partial_rotary_factor=0.25, mrope_section=[2, 2, 2], mrope_interleaved=True),
)
_QWEN35_MOE = replace(_QWEN35, model_type="qwen3_5_moe_text").but(
    **_EXPERTS, num_hidden_layers=4, shared_expert_intermediate_size=52, intermediate_size=None
)
_GEMMA = _WIDE_HEADS | {"sliding_window": WINDOW}
_GEMMA2 = _decoder(
    "gemma2", **_GEMMA, query_pre_attn_scalar=40, attn_logit_softcapping=1.5, final_logit_softcapping=2.5
).but(num_hidden_layers=3)
_GEMMA3 = _decoder("gemma3_text", **_GEMMA, query_pre_attn_scalar=40, num_hidden_layers=7)
_GEMMA4 = _decoder(
    "gemma4_text",
    **_GEMMA | {"head_dim": 24},
    global_head_dim=48,
    num_hidden_layers=3,
    layer_types=[_LOCAL, _LOCAL, _GLOBAL],
    hidden_size_per_layer_input=0,
    final_logit_softcapping=2.5,
)
# GGUF has no key for the scale of the scores. That of the 27B models is told by their number of layers.
_LIKE_GEMMA_27B = {"hidden_size": 40, "intermediate_size": 28, "head_dim": 16, "query_pre_attn_scalar": 10}
_PHI3 = _decoder("phi3", original_max_position_embeddings=2048)
_GPT_OSS = _decoder(
    "gpt_oss",
    **_WIDE_HEADS,
    num_hidden_layers=3,
    num_local_experts=7,
    num_experts_per_tok=4,
    intermediate_size=44,
    sliding_window=WINDOW,
    rope_parameters=_YARN | {"rope_theta": 150000.0, "beta_fast": 32.0, "beta_slow": 1.0, "truncate": False},
)
_MAMBA = _family("mamba", hidden_size=72, num_hidden_layers=2, time_step_rank=12, layer_norm_epsilon=0.01)

VARIANTS = {
    "llama": _LLAMA,
    "llama3-grouped-tied": _LLAMA.but(num_key_value_heads=1, rope_parameters=_LLAMA3_ROPE, tie_word_embeddings=True),
    "llama-biased-wide-heads": _LLAMA.but(**_WIDE_HEADS, attention_bias=True, mlp_bias=True),
    "mistral-linear-rope": _decoder("mistral", sliding_window=None, rope_parameters=rope("linear", 1e4, factor=8.0)),
    "mistral-window": _decoder("mistral", sliding_window=WINDOW, llama_cpp_departs="it ignores Mistral's window"),
    "mixtral": _decoder("mixtral", num_local_experts=5, num_experts_per_tok=2),
    "gpt2": _GPT2,
    "gpt2-untied": _GPT2.but(n_inner=100, tie_word_embeddings=False),
    "qwen2": _QWEN2.but(tie_word_embeddings=True),
    "qwen2-window": _QWEN2.but(
        use_sliding_window=True, sliding_window=WINDOW, max_window_layers=1, lost_in_gguf="Qwen2's window"
    ),
    "qwen2-yarn": _QWEN2.but(rope_parameters=_YARN),
    "qwen3": _QWEN3,
    "qwen3-yarn-own-ramp": _QWEN3.but(
        rope_parameters=_YARN | {"beta_fast": 8.0, "beta_slow": 2.0},
        llama_cpp_departs="it ignores the keys for YaRN's ramp",
    ),
    "qwen3-moe": _QWEN3_MOE,
    "qwen3-moe-unnormalized": _QWEN3_MOE.but(norm_topk_prob=False, lost_in_gguf="norm_topk_prob"),
    "qwen3-moe-dense-layers": _QWEN3_MOE.but(
        num_hidden_layers=4, decoder_sparse_step=2, mlp_only_layers=[3], lost_in_gguf="which layers are dense"
    ),
    "qwen3.5": _QWEN35,
    "qwen3.5-equal-heads-tied": _QWEN35.but(
        num_hidden_layers=2,
        full_attention_interval=2,
        linear_num_key_heads=3,
        linear_num_value_heads=3,
        linear_key_head_dim=128,
        linear_value_head_dim=128,
        tie_word_embeddings=True,
    ),
    "qwen3.5-wide-values": _QWEN35.but(
        num_hidden_layers=4,
        linear_value_head_dim=40,
        linear_conv_kernel_dim=3,
        llama_cpp_departs="it needs values as wide as keys",
    ),
    "qwen3.5-moe": _QWEN35_MOE,
    "gemma2": _GEMMA2,
    "gemma2-27b-depth": _GEMMA2.but(**_LIKE_GEMMA_27B, num_hidden_layers=46),
    "gemma3": _GEMMA3,
    "gemma3-linear-rope": _GEMMA3.but(
        rope_parameters={_LOCAL: rope("default", 3000.0), _GLOBAL: rope("linear", 1e5, factor=8.0)}
    ),
    "gemma3-27b-depth": _GEMMA3.but(**_LIKE_GEMMA_27B, num_hidden_layers=62),
    "gemma3-own-pattern-and-scale": _GEMMA3.but(
        num_hidden_layers=3,
        layer_types=[_GLOBAL, _LOCAL, _GLOBAL],
        query_pre_attn_scalar=17,
        final_logit_softcapping=2.5,
        lost_in_gguf="the pattern of windows and the scale of the scores",
    ),
    "gemma4-per-layer-inputs-shared-kv": _GEMMA4.but(
        num_hidden_layers=7,
        layer_types=[_LOCAL, _GLOBAL, _LOCAL, _GLOBAL, _LOCAL, _LOCAL, _GLOBAL],
        hidden_size_per_layer_input=20,
        vocab_size_per_layer_input=VOCABULARY,
        num_kv_shared_layers=3,
        use_double_wide_mlp=True,
    ),
    "gemma4-keys-as-values": _GEMMA4.but(attention_k_eq_v=True, num_global_key_value_heads=1),
    "gemma4-moe": _GEMMA4.but(enable_moe_block=True, num_experts=7, top_k_experts=3, moe_intermediate_size=44),
    "gemma4-heads-of-512": _GEMMA4.but(head_dim=256, global_head_dim=512),
    "gemma4-unified": replace(_GEMMA4, model_type="gemma4_unified_text"),
    "phi3": _PHI3,
    "phi3-window": _PHI3.but(sliding_window=WINDOW, llama_cpp_departs="it ignores Phi-3's window"),
    "phi3-longrope-short": _PHI3.but(**_longrope(256)),
    "phi3-longrope-long": _PHI3.but(**_longrope(32)),
    "phi4-partial-rotary-tied": _PHI3.but(
        **_longrope(256, partial_rotary_factor=0.75), hidden_size=96, tie_word_embeddings=True
    ),
    "olmo2": _decoder("olmo2", num_attention_heads=9, num_key_value_heads=3, rope_parameters=rope("default", 5e5)),
    "granite": _decoder(
        "granite",
        embedding_multiplier=6.0,
        residual_multiplier=0.6,
        attention_multiplier=0.3,
        logits_scaling=1.7,
        attention_bias=True,
        mlp_bias=True,
    ),
    "smollm3": _decoder("smollm3", num_hidden_layers=5),
    "smollm3-own-pattern": _decoder("smollm3", no_rope_layers=[0, 1], lost_in_gguf="which layers lack RoPE"),
    "gpt-oss": _GPT_OSS.but(llama_cpp_departs="it rounds the ends of YaRN's ramp"),
    "gpt-oss-plain-rope": _GPT_OSS.but(rope_parameters=rope("default", 150000.0)),
    "mamba": _MAMBA,
    "mamba-biased-odd-rank": _MAMBA.but(
        time_step_rank=5,
        state_size=8,
        conv_kernel=3,
        use_bias=True,
        use_conv_bias=False,
        tie_word_embeddings=False,
        lost_in_gguf="the projections' biases",
    ),
}

_WHOLE_BLOCKS = {
    "n_embd": 96,
    "hidden_size": 96,
    "intermediate_size": 160,
    "moe_intermediate_size": 64,
    "shared_expert_intermediate_size": 96,
    "hidden_size_per_layer_input": 32,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
}


def whole_blocks(variant: str) -> dict[str, int]:
    """The changes after which a row's matrices can be quantized in blocks of 32."""
    return {key: size for key, size in _WHOLE_BLOCKS.items() if VARIANTS[variant].settings.get(key)}
