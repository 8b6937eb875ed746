"""A real model through the server: logprobs, structured output and lm-evaluation-harness."""

import json
import shutil

import pytest
import torch
from jsonschema import Draft202012Validator

from support import reference_models as reference
from support.schema_cases import CASES

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITALS = {
    "France": "Paris",
    "Japan": "Tokyo",
    "Peru": "Lima",
    "Kenya": "Nairobi",
    "Iceland": "Reykjavík",
    "Laos": "Vientiane",
    "Togo": "Lomé",
    "Bhutan": "Thimphu",
    "Moldova": "Chișinău",
    "Palau": "Ngerulmud",
    "Niger": "Niamey",
    "Mali": "Bamako",
    "Chad": "N'Djamena",
    "Gabon": "Libreville",
    "Tonga": "Nukuʻalofa",
    "Samoa": "Apia",
}


def test_logprobs_of_a_chat(serve, hub_model):
    folder = hub_model(MODEL)
    request = {"messages": [{"role": "user", "content": "Why is the sky blue?"}], "temperature": 0, "max_tokens": 64}
    with serve(folder, "--precision", "exact") as server:
        prompt = server.post("/scoria/tokenize", messages=request["messages"])["tokens"]
        reply = server.openai.chat.completions.create(model="any", logprobs=True, top_logprobs=5, **request)
    model = reference.load(folder)
    logits = reference.logits(model, prompt + reference.greedy(model, prompt, 63))[len(prompt) - 1 :]
    want = torch.from_numpy(logits).double().log_softmax(-1).topk(5).values
    got = torch.tensor([[top.logprob for top in entry.top_logprobs] for entry in reply.choices[0].logprobs.content])
    error = (got - want[: len(got)]).abs().max().item()
    print(f"largest error of {got.numel()} logprobs: {error:.1e}")
    assert len(got) > 30 and error < 1e-4


def test_1000_samples_fit_their_schemas(serve, hub_model, tmp_path):
    """The real vocabulary on small random weights, which try far stranger tokens, and in a fraction of the time."""
    folder = reference.save(reference.tiny_model("llama", vocab_size=49152, num_hidden_layers=1), tmp_path / "model")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hub_model(MODEL) / name, folder)
    cut_off = 0
    with serve(folder, "--context", 1024, "--cache-contexts", 32) as server:
        # Without a nudge, few strings or lists would end.
        closers = [server.post("/tokenize", prompt=text)["tokens"] for text in ('"', '",', '"}', '"]', "}", "]")]
        request = {"n": 50, "temperature": 1, "top_k": 0, "top_p": 1, "seed": 1, "max_tokens": 500}
        request["logit_bias"] = {token: 7 for [token] in closers}
        for schema, _ in CASES.values():
            schema = {} if schema is True else schema
            wanted = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
            messages = [{"role": "user", "content": "Give a short example in JSON."}]
            reply = server.post("/v1/chat/completions", messages=messages, response_format=wanted, **request)
            whole = [one["message"]["content"] for one in reply["choices"] if one["finish_reason"] == "stop"]
            cut_off += 50 - len(whole)
            for text in whole:
                Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(
                    json.loads(text)
                )
    print(f"{cut_off} of {50 * len(CASES)} samples were cut off")
    assert len(CASES) == 20 and cut_off <= 30


def test_a_multiple_choice_task(serve, hub_model, tmp_path, monkeypatch):
    lm_eval = pytest.importorskip("lm_eval", reason="lm-evaluation-harness is not installed (see docs/exactness.md)")
    choices = list(CAPITALS.values())
    rows = [{"country": country, "label": label} for label, country in enumerate(CAPITALS)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}, "cache_dir": str(tmp_path)},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "The capital of {{country}} is",
        "doc_to_choice": choices,
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    }

    def evaluate(kind, **arguments):
        report = lm_eval.simple_evaluate(kind, arguments, [dict(task)], batch_size=8, device="cpu", bootstrap_iters=0)
        answers = [answer for sample in report["samples"]["capitals"] for answer in sample["filtered_resps"]]
        scores = [report["results"]["capitals"][f"{name},none"] for name in ("acc", "acc_norm")]
        return scores, [float(logprob) for logprob, _ in answers], [bool(greedy) for _, greedy in answers]

    folder = hub_model(MODEL)
    want = evaluate("hf", pretrained=str(folder), dtype="float32")
    with serve(folder, "--precision", "exact") as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        url = server.url + "/v1/completions"
        got = evaluate(
            "local-completions", base_url=url, model="any", tokenizer_backend="remote", auth_token=server.key
        )
    print(
        f"acc and acc_norm: {got[0]}; largest error {max(abs(a - b) for a, b in zip(got[1], want[1], strict=True)):.1e}"
    )
    assert (got[0], got[2]) == (want[0], want[2])
    assert got[1] == pytest.approx(want[1], abs=1e-3)  # each is the sum over a choice's tokens
