"""What users of the server have stored still opens. A sample is never changed, only joined by new ones."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.chain_model import write_chain_model

SAMPLES = Path(__file__).resolve().parent / "samples" / "server"
KEY = "sk-scoria-sample"


def test_a_stored_key(serve, scripted, tmp_path):
    (tmp_path / "home").mkdir()
    shutil.copy(SAMPLES / "server-key.json", tmp_path / "home")
    with serve(scripted) as server:
        answers = [server.http.get("/v1/models", headers={"x-api-key": key}) for key in (KEY, KEY[:-1])]
    assert [answer.status_code for answer in answers] == [200, 401]


def test_a_settings_file(serve, tmp_path):
    (tmp_path / "files").mkdir()
    for name, word in {"small": b"?abc", "usual": b"?def"}.items():
        write_chain_model(tmp_path / "files" / f"{name}.gguf", chains=[word])
    (tmp_path / "files" / "own.jinja").write_text("{{ messages[0].content }}?")
    with serve("--settings", shutil.copy(SAMPLES / "settings.json", tmp_path), "--context", 128) as server:
        assert {model.id: model.max_model_len for model in server.openai.models.list()} == {"small": 64, "usual": 128}
        assert server.post("/v1/completions", model="gpt-4o", prompt="?", temperature=0)["choices"][0]["text"] == "abc"
        reply = server.post("/v1/chat/completions", model="unknown", messages=[{"role": "user"}], temperature=0)
        assert reply["choices"][0]["message"]["content"] == "def"


@pytest.mark.browser
def test_the_chat_pages_records(browser, serve, scripted):
    records = {
        name: json.dumps(fields) for name, fields in json.loads((SAMPLES / "chat-page.json").read_text()).items()
    }
    with serve(scripted, "--api-key", KEY) as server, browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        page.evaluate("records => Object.assign(localStorage, records)", records)
        page.reload()
        expect(page.get_by_label("Model", exact=True)).to_have_value("scripted")
        page.get_by_role("button", name="Two and two?", exact=True).click()
        replies = page.get_by_role("article", name="Reply")
        expect(replies).to_contain_text(["Four", "The device is lost."])
        expect(replies.first).to_contain_text("12 tokens in (8 cached), 41 out")
        expect(page.locator("#notices")).to_be_empty()
        with page.expect_request("**/scoria/chat") as sent:
            replies.last.get_by_role("button", name="Retry").click()
    assert sent.value.post_data_json == {
        "model": "scripted",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Two and two?"},
            {"role": "assistant", "content": "**Four**"},
            {"role": "user", "content": "And three?"},
        ],
        "temperature": 0,
        "top_k": 5,
        "seed": 2**64 - 1,
        "reasoning_effort": "none",
    }
