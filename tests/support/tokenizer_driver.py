"""scoria's tokenizer for one model, through tests/text/tokenizer/driver."""

import re
import resource
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

STACK_BYTES = 512 * 1024  # what a thread gets on macOS
TIMEOUT_S = 600  # only so that a hang fails the test

Text = str | bytes


def _to_hex(text: Text) -> str:
    return "x" + (text.encode() if isinstance(text, str) else text).hex()


def _from_hex(word: str) -> str:
    return bytes.fromhex(word[1:]).decode()


def _limit_stack() -> None:
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))


@dataclass(frozen=True)
class TokenizerDriver:
    build_dir: Path
    model: Path

    def encode(self, texts: Iterable[Text]) -> list[list[int]]:
        return self.encode_marked([text] for text in texts)

    def encode_marked(self, texts: Iterable[Sequence[Text]]) -> list[list[int]]:
        """Each text is in parts: a trusted one, a user's, a trusted one, and so on."""
        return self._ask_ids("encode " + " ".join(map(_to_hex, parts)) for parts in texts)

    def encode_with_bos_eos(self, text: str) -> list[int]:
        return self._ask_ids(["wrap " + _to_hex(text)])[0]

    def seconds_to_encode(self, texts: Iterable[Text]) -> list[float]:
        """Processor time, without loading."""
        return [float(seconds) for (seconds,) in self._ask("time " + _to_hex(text) for text in texts)]

    def decode(self, id_lists: Iterable[Sequence[int]]) -> list[str]:
        """Joins the streamed pieces, each of which must be valid UTF-8 by itself."""
        answers = self._ask("stream " + " ".join(map(str, ids)) for ids in id_lists)
        return ["".join(map(_from_hex, pieces)) for pieces in answers]

    def markers(self) -> tuple[str, str, list[int]]:
        """BOS, EOS and the ids that end a turn."""
        bos, eos, *ids = self._ask(["markers"])[0]
        return _from_hex(bos), _from_hex(eos), list(map(int, ids))

    def prune(self, count: int, texts: Iterable[Text] = (), sample: Text = "") -> tuple[list[int], list[list[int]]]:
        """The ids that are kept, and the texts as they encode with those."""
        kept, *encoded = self._ask_ids([f"prune {count} {_to_hex(sample)}", *("encode " + _to_hex(t) for t in texts)])
        return kept, encoded

    def prunable_range(self) -> tuple[int, int]:
        """As the error for too few tokens gives it."""
        fewest, most, _ = map(int, re.findall(r"\d+", self._run(["prune 0"]).stderr))
        return fewest, most

    def refusal(self, text: str = "") -> str:
        """The one line with which loading, or encoding the text, fails."""
        result = self._run(["encode " + _to_hex(text)])
        assert result.returncode == 1, result
        (line,) = result.stderr.splitlines()
        return line

    def _ask_ids(self, lines: Iterable[str]) -> list[list[int]]:
        return [list(map(int, words)) for words in self._ask(lines)]

    def _ask(self, lines: Iterable[str]) -> list[list[str]]:
        result = self._run(lines)
        assert result.returncode == 0, f"exit {result.returncode}: {result.stderr}"
        return [line.split() for line in result.stdout.splitlines()]

    def _run(self, lines: Iterable[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.build_dir / "tests" / "tokenizer_driver", self.model],
            input="".join(line + "\n" for line in lines),
            capture_output=True,
            encoding="utf-8",
            preexec_fn=_limit_stack,
            timeout=TIMEOUT_S,
            check=False,
        )
