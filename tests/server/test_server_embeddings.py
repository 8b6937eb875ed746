"""POST /v1/embeddings, against transformers."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from transformers import AutoModel, AutoTokenizer

from support import reference_models as reference
from support import trained_tokenizers as trained
from support.embedding_models import (
    add_modules,
    encoder_to_gguf,
    pooled,
    pooling_config,
    pooling_type,
    tiny_encoder,
    unit,
)
from support.gguf_converter import convert
from support.model_table import VOCABULARY
from support.serving import Server, until

EMBED = "/v1/embeddings"
TOLERANCE = 1e-5
EXACT = ("--precision", "exact")
TEXTS = ["The sky is blue.", "", "Tōkyō ǘ naïve 日本語 [SEP] 🦊", "word " * 70]


def inputs_of(*lengths):
    return [random.Random(seed).choices(range(VOCABULARY), k=length) for seed, length in enumerate(lengths)]


def embed(server, inputs, **options):
    """The openai package asks for base64, unless it is told otherwise."""
    reply = server.openai.embeddings.create(model="any", input=inputs, **options)
    assert [item.index for item in reply.data] == list(range(len(reply.data)))
    return np.array([item.embedding for item in reply.data])


def assert_close(got, want, tolerance=TOLERANCE):
    assert got.shape == want.shape
    assert np.abs(got - want).max() < tolerance


def assert_matches_alone_and_together(server, inputs, want):
    assert_close(embed(server, inputs), want)
    assert_close(np.concatenate([embed(server, tokens) for tokens in inputs]), want)


def save(model, folder):
    return trained.save_folder(reference.save(model, folder), trained.word_piece())


def start_failure(scoria, *arguments):
    result = scoria("serve", *arguments, "--port", 0, "--no-auth", env={"SCORIA_API_KEY": None}, check=False)
    assert result.returncode != 0
    return result.stderr.decode()


@pytest.fixture(scope="module")
def encoder():
    return tiny_encoder()


@pytest.fixture(scope="module")
def encoder_folder(encoder, tmp_path_factory):
    return add_modules(save(encoder, tmp_path_factory.mktemp("encoder")), pooling_config("mean"))


@pytest.fixture(scope="module")
def embedder(build_dir, encoder_folder, tmp_path_factory):
    with Server(
        build_dir / "scoria",
        tmp_path_factory.mktemp("home"),
        encoder_folder,
        "--backend",
        "auto",
        "--precision",
        "exact",
    ) as server:
        yield server


def test_the_real_model(serve, hub_model):
    folder = hub_model("sentence-transformers/all-MiniLM-L6-v2")
    texts = [*TEXTS, trained.mixed_text(seed=5, size=900), *trained.random_texts(seed=6, count=8)]
    ids = AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]
    want = unit(pooled(AutoModel.from_pretrained(folder), ids, "mean"))
    with serve(folder, *EXACT) as server:
        assert_matches_alone_and_together(server, texts, want)


@pytest.mark.parametrize("pooling", ["mean", "cls", "last"])
@pytest.mark.parametrize("kind", ["safetensors", "gguf"])
def test_encoders(serve, tmp_path, encoder, kind, pooling):
    if kind == "gguf":
        path = encoder_to_gguf(encoder, trained.word_piece(), tmp_path / "model.gguf", pooling)
    else:
        path = add_modules(save(encoder, tmp_path), pooling_config(pooling))
    inputs = inputs_of(1, 2, 64, 65, 600, 9, 130)
    with serve(path, *EXACT) as server:
        assert_matches_alone_and_together(server, inputs, unit(pooled(encoder, inputs, pooling)))


@pytest.mark.parametrize("device", [("--backend", "cpu"), ("--backend", "vulkan", "--tier", "fp32")], ids=str)
def test_an_encoder_in_fast_precision(serve, encoder, encoder_folder, device):
    """Its cache is f16, and on Vulkan its GELU has the tanh form."""
    with serve(encoder_folder, *device) as server:
        for inputs in (inputs_of(1, 2, 64, 65, 9, 100), inputs_of(3, 4), inputs_of(150)):
            assert_close(embed(server, inputs), unit(pooled(encoder, inputs, "mean")), 5e-4)


@pytest.mark.parametrize(
    ("variant", "kind", "pooling", "backend"),
    [
        ("qwen3", "headless", "last", "cpu"),
        ("qwen3", "gguf", "last", "cpu"),
        ("qwen3", "headless", "mean", "vulkan"),
        ("mistral-window", "whole", "mean", "cpu"),
        ("gemma3", "gguf", "mean", "cpu"),
        ("gpt2", "headless", "mean", "cpu"),
        ("qwen3.5", "whole", "last", "cpu"),
    ],
)
def test_pooled_decoders(serve, tmp_path, variant, kind, pooling, backend):
    model = reference.tiny_model(variant, max_position_embeddings=1100)
    if kind == "gguf":
        path = convert(model, tmp_path / "model.gguf", pooling_type=pooling_type(pooling))
    else:
        path = add_modules(save(model.base_model if kind == "headless" else model, tmp_path), pooling_config(pooling))
    # The CPU cuts the longest into three chunks. A software driver needs seconds for each size of step.
    inputs = inputs_of(1, 70, 1100, 9, 130) if backend == "cpu" else inputs_of(70, 100)
    with serve(path, *EXACT, "--backend", backend) as server:
        assert_matches_alone_and_together(server, inputs, unit(pooled(model, inputs, pooling)))
        assert "/v1/embeddings" in server.refusal("/v1/completions", prompt=[1])["message"]


def test_texts_formats_and_usage(embedder, encoder):
    ids = [trained.word_piece().encode(text).ids for text in TEXTS]
    want = unit(pooled(encoder, ids, "mean"))
    assert_matches_alone_and_together(embedder, TEXTS, want)
    assert np.array_equal(embed(embedder, TEXTS, encoding_format="float"), embed(embedder, TEXTS))
    count = sum(map(len, ids))
    assert embedder.post(EMBED, input=TEXTS)["usage"] == {"prompt_tokens": count, "total_tokens": count}
    for dimensions in (1, 2, 3, 72):  # every remainder of base64
        assert_close(embed(embedder, TEXTS, dimensions=dimensions), unit(want[:, :dimensions]))


def test_requests_that_share_steps_get_their_own_vectors(embedder, encoder):
    inputs = inputs_of(*random.Random(0).choices([1, 3, 40, 66], k=120))
    with ThreadPoolExecutor(8) as threads:
        parts = threads.map(lambda first: embed(embedder, inputs[first : first + 10]), range(0, len(inputs), 10))
        assert_close(np.concatenate(list(parts)), unit(pooled(encoder, inputs, "mean")))


def test_an_input_that_is_too_long_is_refused_and_named(embedder):
    error = embedder.refusal(EMBED, input=["sky", ". " * 599])
    assert (error["code"], error["param"]) == ("context_length_exceeded", "input[1]")
    assert "601 tokens" in error["message"]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"input": None}, "input"),
        ({"input": []}, "input"),
        ({"input": [[1], []]}, "input[1]"),
        ({"input": ["a", {}]}, "input[1]"),
        ({"input": [[1, 10**6]]}, "input[0][1]"),
        ({"dimensions": 0}, "dimensions"),
        ({"dimensions": 73}, "dimensions"),
        ({"encoding_format": "int8"}, "encoding_format"),
        ({"truncate_prompt_tokens": 5}, "truncate_prompt_tokens"),
    ],
)
def test_bad_requests(embedder, fields, param):
    assert embedder.refusal(EMBED, **{"input": "a"} | fields)["param"] == param


def test_an_encoder_says_what_it_is_for_and_where_it_runs(scoria, embedder, encoder_folder):
    chat = embedder.refusal("/v1/chat/completions", messages=[{"role": "user", "content": "Hi"}])
    assert "/v1/embeddings" in chat["message"]
    for command, *rest in (
        ["run", "Hi"],
        ["run", "Hi", "--quant", "q8_0"],
        ["run", "Hi", "--quant", "none"],
        ["bench"],
    ):
        assert b"/v1/embeddings" in scoria(command, encoder_folder, *rest, check=False).stderr
    about = embedder.http.get("/scoria/model").json()
    assert (about["generates"], about["embeds"]) == (False, True)
    assert about["device"].startswith("CPU") and "GELU" in about["device"]


@pytest.mark.usefixtures("needs_vulkan")
def test_an_encoder_is_refused_on_vulkan_in_exact_precision(scoria, encoder_folder):
    assert "GELU" in start_failure(scoria, encoder_folder, "--backend", "vulkan", "--precision", "exact")


def test_the_flag_lets_a_generating_model_embed_too(serve, tmp_path):
    model = reference.tiny_model("llama")
    path = convert(model, tmp_path / "model.gguf")
    inputs = inputs_of(5, 70)
    request = {"prompt": inputs[0], "max_tokens": 4, "temperature": 0, "ignore_eos": True}
    with serve(path) as server:
        assert "--pooling" in server.refusal(EMBED, input=inputs)["message"]
        reply = server.post("/v1/completions", **request)["choices"]
    with serve(path, "--pooling", "last", "--new-key", *EXACT) as server:
        assert_close(embed(server, inputs), unit(pooled(model, inputs, "last")))
        assert server.post("/v1/completions", **request)["choices"] == reply


@pytest.mark.parametrize("family", ["bert", "qwen3"])
def test_a_bare_checkpoint_needs_the_flag(scoria, serve, tmp_path, encoder, family):
    model = encoder if family == "bert" else reference.tiny_model(family).base_model
    assert "--pooling" in start_failure(scoria, save(model, tmp_path))
    with serve(tmp_path, "--pooling", "mean", *EXACT) as server:
        assert_close(embed(server, inputs_of(9)), unit(pooled(model, inputs_of(9), "mean")))


@pytest.mark.parametrize(("flags", "pooling"), [([], "last"), (["--pooling", "cls"], "cls")])
def test_only_a_model_that_says_so_is_normalized(serve, tmp_path, encoder, flags, pooling):
    with serve(add_modules(save(encoder, tmp_path), {"pooling_mode": "lasttoken"}, after=[]), *flags, *EXACT) as server:
        assert_close(embed(server, inputs_of(9), dimensions=8), pooled(encoder, inputs_of(9), pooling)[:, :8])


@pytest.mark.parametrize(
    ("pooling", "after", "config", "named"),
    [
        ({"pooling_mode_max_tokens": True}, [], {}, "pooling_mode_max_tokens"),
        ({"pooling_mode": "weightedmean"}, [], {}, "weightedmean"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}, [], {}, "2 pooling modes"),
        (pooling_config("mean"), ["Dense"], {}, "Dense"),
        (pooling_config("mean"), [], {"position_embedding_type": "relative_key"}, "relative_key"),
        (pooling_config("mean"), [], {"hidden_act": "relu"}, "relu"),
        (pooling_config("mean"), [], {"is_decoder": True}, "is_decoder"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(scoria, tmp_path, encoder, pooling, after, config, named):
    file = add_modules(save(encoder, tmp_path), pooling, after) / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | config))
    assert named in start_failure(scoria, tmp_path)


def test_damaged_weights_give_an_error_and_no_vector(serve, tmp_path):
    model = tiny_encoder()
    model.embeddings.word_embeddings.weight.data[7] = float("nan")
    with serve(save(model, tmp_path), "--pooling", "mean", *EXACT) as server:
        assert "not finite" in server.refusal(EMBED, 500, input=[6, 7])["message"]
        assert_close(embed(server, [6, 8]), unit(pooled(model, [[6, 8]], "mean")))


def test_requests_take_turns_fill_the_queue_and_end_with_their_clients(serve, encoder_folder):
    corpus = [[7] * 600] * 2048
    with serve(encoder_folder, "--parallel", 1, "--queue", 1, "--threads", 1) as server:
        with server.send(EMBED, input=corpus):
            server.await_load(running=1)
            assert len(server.post(EMBED, input="sky")["data"]) == 1
            with server.send(EMBED, input=corpus):
                server.await_load(running=2)
                assert server.refusal(EMBED, 429, input="sky")["code"] == "queue_full"
        until(lambda: server.metric("requests_total", status="499") == 2)
        server.await_load(running=0)
