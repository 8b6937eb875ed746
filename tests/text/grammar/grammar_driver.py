"""Schemas against one vocabulary, through driver/main.cpp."""

import json
import resource
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.tokenizer_driver import STACK_BYTES, TIMEOUT_S


@dataclass(frozen=True)
class GrammarDriver:
    build_dir: Path
    model: Path

    def ask(self, requests: Iterable[Mapping[str, Any]]) -> list[Any]:
        result = subprocess.run(
            [self.build_dir / "tests" / "grammar_driver", self.model],
            input="".join(json.dumps(request) + "\n" for request in requests),
            capture_output=True,
            encoding="utf-8",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES)),
            timeout=TIMEOUT_S,
            check=False,
        )
        assert result.returncode == 0, f"exit {result.returncode}: {result.stderr}"
        return [json.loads(line) for line in result.stdout.split("\n")[:-1]]

    def accepts(self, schema: Any, *texts: str, strict: bool = True) -> list[bool]:
        (answer,) = self.ask([{"schema": schema, "strict": strict, "texts": texts}])
        assert isinstance(answer, list), answer
        return answer

    def refusal(self, schema: Any, strict: bool = True) -> str:
        (answer,) = self.ask([{"schema": schema, "strict": strict}])
        assert isinstance(answer, dict), "the schema was not refused"
        return answer["error"]
