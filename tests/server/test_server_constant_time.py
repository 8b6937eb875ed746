"""`serve --constant-time`, against a server without it."""

HOT = {"prompt": "a", "n_predict": 24, "temperature": 50, "top_k": 100, "top_p": 0.9, "ignore_eos": True, "seed": 7}


def test_a_seed_gives_the_ordinary_reply(serve, server, scripted):
    with serve(scripted, "--constant-time") as constant:
        for fields in ({}, {"repeat_penalty": 1.5}, {"frequency_penalty": 2, "logit_bias": {"97": 30}}):
            content = constant.post("/completion", **HOT, **fields)["content"]
            assert content == server.post("/completion", **HOT, **fields)["content"]
            assert len(set(content)) > 5


def test_a_list_of_samplers_is_refused(serve, scripted):
    with serve(scripted, "--constant-time") as constant:
        assert "--constant-time" in constant.refusal("/completion", **HOT, samplers=["top_k"])["message"]
        assert constant.post("/completion", **HOT)["content"]
