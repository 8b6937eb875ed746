"""A fault fails the requests that it touches, and the server rebuilds and goes on."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.scripted_chat import play
from support.serving import Server, until

CHAT = "/v1/chat/completions"


def answer(server: Server) -> str:
    return server.post(CHAT, **play())["choices"][0]["message"]["content"]


def health(server: Server) -> int:
    return server.http.get("/health").status_code


@pytest.mark.parametrize(("fault", "words"), [("lost", "stopped responding"), ("exhausted", "out of memory")])
def test_it_is_unhealthy_until_it_has_rebuilt_unasked(driver, model, fault, words):
    with driver.serve(model, "--context", 256, "--pooling", "last") as server:
        assert answer(server) == "Hello world!"
        embedding = server.post("/v1/embeddings", model="any", input="abc")["data"]
        for path, body in [(CHAT, play()), ("/v1/embeddings", {"model": "any", "input": "abc"})]:
            with driver.fault(fault, "gone"):
                assert words in server.refusal(path, 500, **body)["message"]
                assert (health(server), server.metric("healthy")) == (503, 0)
                assert "driver failed" in server.refusal(path, 500, **body)["message"]
                assert health(server) == 503
            until(lambda: health(server) == 200)
        assert answer(server) == "Hello world!"
        assert server.post("/v1/embeddings", model="any", input="abc")["data"] == embedding


def test_logits_that_are_not_finite_fail_their_request_alone(build_dir, model, tmp_path):
    with Server(build_dir / "scoria", tmp_path, model, "--context", 8192) as server, ThreadPoolExecutor() as pool:
        neighbour = pool.submit(server.post, CHAT, **play("endless", max_tokens=2000))
        for _ in range(5):
            assert "not finite" in server.refusal(CHAT, 500, **play(content="`" * 100))["message"]
            assert health(server) == 200
            assert answer(server) == "Hello world!"
        assert neighbour.result()["choices"][0]["message"]["content"] == "~" * 2000
