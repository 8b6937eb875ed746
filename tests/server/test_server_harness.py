"""lm-evaluation-harness scores a real model the same through the server as through transformers."""

import json

import pytest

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


@pytest.mark.slow
def test_a_multiple_choice_task(serve, hub_model, tmp_path, monkeypatch):
    lm_eval = pytest.importorskip("lm_eval", reason="lm-evaluation-harness is not installed (see docs/server.md)")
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
