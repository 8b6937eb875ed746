"""Each failure is one line on stderr, nothing on stdout, and the right exit status."""

import pytest

from support.chain_model import write_chain_model


@pytest.fixture
def failure(scoria):
    def line(*args, status=1, **options):
        result = scoria(*args, check=False, **options)
        assert (result.returncode, result.stdout) == (status, b""), result.stderr
        (message,) = result.stderr.decode().splitlines()
        assert message.startswith("error: ")
        return message

    return line


@pytest.mark.parametrize("command", [["run", "a"], ["run"], ["bench"]], ids=" ".join)
class TestBadModels:
    @pytest.fixture
    def refusal(self, failure, command):
        return lambda model: failure(command[0], model, *command[1:], "--backend", "cpu")

    def test_missing(self, refusal, tmp_path):
        assert "nowhere.gguf" in refusal(tmp_path / "nowhere.gguf")

    def test_empty_folder(self, refusal, tmp_path):
        assert tmp_path.name in refusal(tmp_path)

    @pytest.mark.parametrize("size", [10, 1000, 300_000, -1])
    def test_cut_off(self, refusal, chain, tmp_path, size):
        (tmp_path / "short.gguf").write_bytes(chain.read_bytes()[:size])
        message = refusal(tmp_path / "short.gguf")
        assert "short.gguf" in message
        assert "cut off" in message

    @pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n" + bytes(99), b"<!DOCTYPE html>\n<html>" * 9])
    def test_foreign(self, refusal, tmp_path, content):
        (tmp_path / "other.gguf").write_bytes(content)
        assert "other.gguf" in refusal(tmp_path / "other.gguf")

    def test_unknown_architecture(self, refusal, tmp_path):
        message = refusal(write_chain_model(tmp_path / "new.gguf", architecture="rwkv9"))
        assert "rwkv9" in message
        assert "llama" in message


@pytest.mark.parametrize("name", ["smollm2", "https://huggingface.co/owner/model"])
def test_a_model_that_is_neither_a_path_nor_a_repository(failure, name):
    message = failure("run", name, "a", env={"HF_HUB_OFFLINE": 1})
    assert name in message
    assert "owner/repo" in message


def test_prompt_longer_than_the_context(failure, chain):
    message = failure("run", chain, "--raw", "--context", 256, stdin=b"a" * 299)
    assert "300 tokens" in message
    assert "256" in message


def test_overflow_of_the_default_context_names_the_models_own(failure, chain):
    message = failure("run", chain, "--raw", stdin=b"a" * 8999)
    assert all(part in message for part in ["9000 tokens", "8192", "--context", "100000"])


def test_bench_longer_than_the_context(failure, chain):
    assert "100513" in failure("bench", chain, "--depth", 100_000)


def test_vulkan_without_a_driver(failure, scoria, chain, tmp_path):
    no_driver = {"VK_DRIVER_FILES": tmp_path / "none.json", "VK_ICD_FILENAMES": None}
    assert "--backend cpu" in failure("run", chain, "a", "--backend", "vulkan", env=no_driver)
    assert b"Running on CPU" in scoria("run", chain, "a", env=no_driver).stderr


def test_system_message_for_a_base_model(failure, tmp_path):
    base = write_chain_model(tmp_path / "base.gguf", template=None)
    assert "--system" in failure("run", base, "a", "--system", "Be brief")


def test_weights_that_give_no_finite_logits(scoria, tmp_path):
    result = scoria("run", write_chain_model(tmp_path / "nan.gguf", norm=float("nan")), "a", check=False)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"not finite" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--nonsense"], 'no flag "--nonsense"'),
        (["--backend", "cuda"], "auto, cpu, vulkan"),
        (["--backend", "cpu", "--tier", "dot"], "--tier"),
        (["--temperature", "nan"], "temperature"),
        (["--temperature", "0,7"], "--temperature"),
        (["--top-p", "1.5"], "top-p"),
        (["--top-k", "-1"], "--top-k"),
        (["--seed", "-1"], "--seed"),
        (["--penalty-length", "5000"], "4096"),
        (["--max-tokens", "0"], "--max-tokens"),
        (["--max-tokens", "1e12"], "--max-tokens"),
        (["--threads", "100000"], "threads"),
        (["--context", "100001"], "100000"),
        (["--raw", "--system", "x"], "--system"),
        (["two\nlines"], "two"),
        (["b", "c"], '"b" is one argument too many. Put quotes'),
        (["--", "b"], '"b" is one argument too many'),
    ],
)
def test_wrong_flags(failure, chain, flags, named):
    assert named in failure("run", chain, "a", *flags, status=2)


def test_wrong_commands(failure, chain):
    assert "--help" in failure(status=2)
    assert 'no command "chat"' in failure("chat", status=2)
    assert "MODEL" in failure("run", status=2)
    assert "empty" in failure("run", chain, status=2)
    assert "--prefill" in failure("bench", chain, "--prefill", 0, "--decode", 0, status=2)
