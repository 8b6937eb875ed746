"""The chat page, driven in Chromium."""

import json
from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Locator, Page, expect

from support.serving import Server

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
FINISH = {
    "reason": "stop",
    "prompt_tokens": 12,
    "cached_tokens": 8,
    "generated_tokens": 41,
    "generation_seconds": 2,
    "seed": 7,
}


@pytest.fixture(scope="module")
def server(build_dir, scripted, tmp_path_factory) -> Iterator[Server]:
    """Its context is so long that an endless reply ends only when it is stopped."""
    with Server(build_dir / "scoria", tmp_path_factory.mktemp("home"), scripted, "--context", 100_000) as running:
        yield running


@pytest.fixture
def visit(browser, server) -> Iterator[Callable[..., Page]]:
    """Opens the page in a fresh profile. No test may see an exception, a broken policy or a request to elsewhere."""
    urls, faults = [], []

    def open_page(device: dict = DESKTOP, signed_in: bool = True, **options: object) -> Page:
        context = browser.new_context(**device, **options, permissions=["clipboard-read", "clipboard-write"])
        context.on("request", lambda request: urls.append(request.url))
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page = context.new_page()
        page.goto(f"{server.url}/#key={server.key}" if signed_in else server.url)
        if signed_in:
            await_sign_in(page)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert faults == []
    assert [url for url in urls if not url.startswith(server.url + "/")] == []


def await_sign_in(page: Page) -> None:
    expect(page.get_by_label("Model", exact=True)).to_have_value("scripted")


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def reply(page: Page) -> Locator:
    return page.get_by_role("article", name="Reply").last


def answer(page: Page) -> Locator:
    return reply(page).locator("> .markdown")


def finished(page: Page, act: Callable[[], object]) -> dict:
    """Does what starts a reply, waits for its end, and returns the request."""
    with page.expect_request("**/scoria/chat") as sent:
        act()
    expect(button(reply(page), "Retry")).to_be_visible()
    return sent.value.post_data_json


def ask(page: Page, text: str = "Hi") -> dict:
    page.get_by_label("Message", exact=True).fill(text)
    return finished(page, button(page, "Send").click)


def next_stream(page: Page, *events: tuple[str, dict]) -> None:
    body = "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in events)
    page.route("**/scoria/chat", lambda route: route.fulfill(body=body, content_type="text/event-stream"), times=1)


def next_reply(page: Page, text: str) -> None:
    next_stream(page, ("text", {"text": text}), ("finish", FINISH))


def test_the_link_signs_in_and_leaves_the_address_bar(visit, server):
    page = visit()
    assert page.url == server.url + "/"
    page.goto(f"{server.url}/#key=stale")
    expect(page.locator("#notices")).to_contain_text("did not sign you in")
    page.reload()
    await_sign_in(page)
    assert server.key not in "".join(server.log)


def test_without_the_link_it_asks_for_the_key(visit, server):
    page = visit(signed_in=False)
    for wrong in ["wrong", "clé"]:
        page.get_by_label("API key").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("does not accept")
    page.get_by_label("API key").fill(server.key)
    page.keyboard.press("Enter")
    await_sign_in(page)
    button(page, "Settings").click()
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_an_answer_keeps_its_receipt_which_verifies(visit, device, server, scoria, scripted, tmp_path):
    page = visit(device)
    ask(page)
    page.reload()
    reply(page).get_by_text("Receipt", exact=True).click()
    root = json.loads(scoria("verify", scripted, "--json").stdout)["root"]
    expect(reply(page).get_by_text(root)).to_be_visible()
    assert page.locator("#scroller").evaluate("node => node.scrollWidth") <= device["viewport"]["width"]

    with page.expect_download() as saved:
        button(reply(page), "Save the signed record").click()
    (tmp_path / "answer").write_text(answer(page).inner_text())
    scoria("audit", "--check", saved.value.path(), "--answer", tmp_path / "answer", env={"SCORIA_HOME": server.home})


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_chat_is_held_kept_and_deleted(visit, device):
    def in_sidebar(name: str) -> Locator:
        if device is PHONE:
            button(page, "Show chats").click()
        return button(page.get_by_role("navigation"), name)

    page = visit(device)
    ask(page, "Two and two?")
    expect(answer(page)).to_have_text("Four")
    expect(page.get_by_text("hmm")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text("hmm")).to_be_visible()

    next_reply(page, f"{'w' * 300}\n\n```\n{'x' * 300}\n```\n\n{'|heading' * 30}\n{'|-' * 30}")
    assert [message["content"] for message in ask(page, "y" * 300)["messages"]] == ["Two and two?", "Four", "y" * 300]
    expect(reply(page).locator(".facts span")).to_have_text(
        ["scripted", "12 tokens in (8 cached), 41 out", "20.0 tokens/s", "seed 7"]
    )
    for frame in ["html", "#scroller"]:
        assert page.locator(frame).evaluate("node => node.scrollWidth") <= device["viewport"]["width"]

    page.reload()
    expect(page.get_by_role("article")).to_have_count(4)
    in_sidebar("New chat").click()
    expect(page.get_by_role("article")).to_have_count(0)
    in_sidebar("Two and two?").click()
    expect(page.get_by_role("article")).to_have_count(4)
    in_sidebar("Delete Two and two?").click()
    assert page.evaluate("Object.keys(localStorage)") == ["scoria.key"]
    page.keyboard.press("Escape")
    button(page, "Undo").click()
    expect(page.get_by_role("article")).to_have_count(4)


def test_stop_retry_and_edit_from_the_keyboard(visit, server):
    def play_endless(route) -> None:
        route.continue_(post_data={**route.request.post_data_json, "chat_template_kwargs": {"script": "endless"}})

    page = visit()
    page.route("**/scoria/chat", play_endless, times=1)
    for key in ["a", "Shift+Enter", "b", "Enter"]:
        page.keyboard.press(key)
    expect(answer(page)).to_contain_text("~")
    expect(button(page, "Stop")).to_be_visible()
    page.keyboard.press("Escape")
    expect(reply(page)).to_contain_text("Stopped.")
    server.await_load(running=0)

    retried = finished(page, lambda: button(page, "Retry").press("Enter"))
    assert retried["messages"] == [{"role": "user", "content": "a\nb"}]
    expect(answer(page)).to_have_text("Four")

    page.keyboard.press("ArrowUp")
    page.keyboard.type("c")
    assert finished(page, lambda: page.keyboard.press("Enter"))["messages"] == [{"role": "user", "content": "a\nbc"}]
    expect(page.get_by_role("article")).to_have_count(2)
    page.keyboard.press("Control+Shift+O")
    expect(page.get_by_role("article")).to_have_count(0)


def test_settings_are_sent_and_kept(visit):
    def background() -> int:
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"))

    page = visit(color_scheme="dark")
    assert background() < 64
    assert ask(page).keys() == {"model", "messages"}
    button(page, "Settings").click()
    seed = 2**64 - 1
    for label, value in {"System prompt": 'Say "seed":"1"', "Temperature": 0, "Top-k": 5, "Seed": seed}.items():
        page.get_by_label(label).fill(str(value))
    page.get_by_label("Thinking").select_option("Off")
    page.get_by_label("Theme").select_option("Light")
    button(page, "Done").click()
    page.reload()
    await_sign_in(page)
    assert background() > 192
    assert finished(page, button(page, "Retry").click) == {
        "model": "scripted",
        "messages": [{"role": "system", "content": 'Say "seed":"1"'}, {"role": "user", "content": "Hi"}],
        "temperature": 0,
        "top_k": 5,
        "seed": seed,
        "reasoning_effort": "none",
    }
    expect(reply(page)).to_contain_text(f"seed {seed}")
    expect(page.get_by_text("Reasoning")).to_be_hidden()


def test_the_choice_of_model(visit):
    page = visit()
    models = {"data": [{"id": "cold", "loaded": False}, {"id": "warm", "loaded": True, "generates": True}]}
    page.route("**/v1/models", lambda route: route.fulfill(json=models))
    page.reload()
    choice = page.get_by_label("Model", exact=True)
    expect(choice).to_have_value("warm")
    choice.select_option("cold")
    page.reload()
    expect(choice).to_have_value("cold")

    held = []
    page.route("**/scoria/chat", lambda route: held.append(route))
    page.get_by_label("Message", exact=True).fill("Hi")
    with page.expect_request("**/scoria/chat") as sent:
        button(page, "Send").click()
    assert sent.value.post_data_json["model"] == "cold"
    expect(reply(page)).to_contain_text("Loading cold")
    held[0].fulfill(status=400, json={"error": {"message": "It only embeds."}})
    expect(reply(page)).to_contain_text("It only embeds.")


def test_failures_are_explained(visit):
    page = visit()
    ask(page, "forbidden")
    expect(reply(page)).to_contain_text("That word is forbidden.")
    for arrange, explanation in [
        (lambda: page.route("**/scoria/chat", lambda route: route.abort(), times=1), "cannot be reached"),
        (lambda: page.route("**/scoria/chat", lambda route: route.fulfill(status=502), times=1), "status 502"),
        (lambda: next_stream(page, ("text", {"text": "Half"})), "The connection broke"),
        (lambda: next_stream(page, ("error", {"error": {"message": "The device is lost."}})), "The device is lost."),
        (lambda: next_stream(page, ("finish", {**FINISH, "reason": "length"})), "Cut short"),
    ]:
        arrange()
        finished(page, button(page, "Retry").click)
        expect(reply(page)).to_contain_text(explanation)


def test_a_reply_stays_text(visit, server):
    lines = [
        "<script>document.title = 'ran'</script>",
        "<img src=x onerror=\"document.title = 'ran'\">",
        "<a href=\"javascript:document.title='ran'\">a</a>",
        "[a](javascript:document.title='ran') [b](JaVaScRiPt:void(0)) [c](\x01javascript:void(0))",
        "[d](data:text/html,hi) [e](/metrics) [f](//other.example) ![g](javascript:void(0))",
    ]
    page = visit()
    next_reply(page, "\n\n".join([*lines, f"![picture]({server.url}/picture.png)"]))
    ask(page, lines[1])
    assert answer(page).locator("p").all_text_contents() == [*lines, "picture"]
    assert set(answer(page).locator("*").evaluate_all("nodes => nodes.map(node => node.localName)")) == {"p", "a"}
    expect(answer(page).get_by_role("link")).to_have_attribute("href", f"{server.url}/picture.png")
    expect(page.locator("article img, #chat-list img")).to_have_count(0)
    assert page.title() == "scoria"


# As CommonMark and GitHub's tables define them, but that every list is loose.
MARKDOWN = {
    "*a* **b** ***c*** ~~d~~": "<p><em>a</em> <strong>b</strong> <em><strong>c</strong></em> <del>d</del></p>",
    "**a *b* c** **d *e***": "<p><strong>a <em>b</em> c</strong> <strong>d <em>e</em></strong></p>",
    "a_b_c 2 * 3 \\*d\\* **open `tick": "<p>a_b_c 2 * 3 *d* **open `tick</p>",
    "`*a*` `` ` ``": "<p><code>*a*</code> <code>`</code></p>",
    "[*a*](http://b.example/c_(d))": '<p><a href="http://b.example/c_(d)"><em>a</em></a></p>',
    "(see http://a.example/b).": '<p>(see <a href="http://a.example/b">http://a.example/b</a>).</p>',
    "## a\n#b\n\n---": "<h2>a</h2><p>#b</p><hr>",
    "> a\n> > b": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote>",
    "3. a\n   - b\n\n4. c\n\nd": (
        '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol><p>d</p>'
    ),
    "|a|b|\n|-|-|\n|`c`|d\\|e|": (
        "<table><tr><th>a</th><th>b</th></tr><tr><td><code>c</code></td><td>d|e</td></tr></table>"
    ),
    "````md\n```\n*a*\n```\n````": "<pre><code>```\n*a*\n```</code></pre>",
    "- a\n  ```\n   b\n\n  c": "<ul><li><p>a</p><pre><code> b\n\nc</code></pre></li></ul>",
}

# Shows the text `step` characters at a time, and gives its HTML without what is only there for the looks.
RENDER = """async ([text, step]) => {
  const view = new (await import("/web/markdown.js")).MarkdownView();
  for (let end = step; end < text.length + step; end += step) view.show(text.slice(0, end));
  for (const frame of view.node.querySelectorAll(".code, .table")) frame.replaceWith(frame.lastChild);
  for (const node of view.node.querySelectorAll("*")) {
    for (const name of ["class", "dir", "rel", "target", "title"]) node.removeAttribute(name);
  }
  return view.node.innerHTML;
}"""


def test_markdown(visit):
    page = visit()
    for text, html in MARKDOWN.items():
        assert page.evaluate(RENDER, [text, len(text)]) == page.evaluate(RENDER, [text, 1]) == html
    for piece in ["> ", "- ", "*a ", "[", "[a](", "` ``", "**a *b ", "a|", " ", "http://"]:
        text = piece * 5000 + "end" + "* b**" * 5000
        assert "end" in page.evaluate(RENDER, [text, len(text)])


def test_code_and_client_settings_are_copied(visit, server):
    def copied(within: Locator) -> str:
        button(within, "Copy").click()
        expect(button(within, "Copied")).to_be_visible()
        return page.evaluate("clipboard.readText()")

    page = visit()
    page.evaluate("window.clipboard = navigator.clipboard")
    next_reply(page, "So:\n```c\nif (a < b)\n\treturn;\n```")
    ask(page)
    assert copied(answer(page)) == "if (a < b)\n\treturn;"

    page.evaluate("delete Navigator.prototype.clipboard")  # as on a page that came over plain HTTP
    button(page, "Connect a client").click()
    page.get_by_role("combobox", name="Client").select_option("Codex CLI")
    assert f'base_url = "{server.url}/v1"' in copied(page.get_by_role("dialog"))


def test_damaged_and_newer_data_is_left_alone(visit):
    stored = {
        "scoria.chat.cut": '{"version":1,"upd',
        "scoria.chat.odd": '{"version":1,"updated":1,"messages":[null]}',
        "scoria.chat.newer": '{"version":2,"updated":1,"messages":[{"role":"user","content":"a"}]}',
        "scoria.settings": '{"version":2,"seed":"1"}',
    }
    page = visit()
    page.evaluate("stored => Object.assign(localStorage, stored)", stored)
    page.reload()
    await_sign_in(page)
    expect(page.locator("#notices")).to_contain_text("damaged, or from a later version")
    button(page, "Settings").click()
    page.get_by_label("Seed").fill("5")
    button(page, "Done").click()
    assert ask(page)["seed"] == 5
    assert stored.items() <= page.evaluate("({...localStorage})").items()
    button(page, "Discard it").click()
    assert page.evaluate("localStorage.length") == 2  # the key, and the new chat


def test_full_storage_is_reported(visit):
    page = visit()
    page.evaluate("""() => {
      for (let size = 2 ** 23; size >= 1; size /= 2) try { localStorage[size] = "x".repeat(size); } catch {}
    }""")
    ask(page)
    expect(answer(page)).to_have_text("Four")
    expect(page.locator("#notices")).to_contain_text("storage is full")


def test_two_tabs_share_their_chats(visit, server):
    first = visit()
    second = first.context.new_page()
    second.goto(server.url)
    await_sign_in(second)
    ask(second, "two")
    ask(first, "one")
    for page in [first, second]:
        expect(page.locator("#chat-list .title")).to_have_text(["one", "two"])
