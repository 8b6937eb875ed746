"""scoria's reading of replies, through tests/text/reply/driver, which describes the jobs."""

import json
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

TIMEOUT_S = 600  # only so that a hang fails the test
DEFAULTS = {"prompt": "", "tools": [], "choice": "auto", "parallel": True, "schema": None, "controls": [], "words": []}


def run_jobs(build_dir: Path, jobs: Iterable[Mapping[str, Any]]) -> list[Any]:
    result = subprocess.run(
        [build_dir / "tests" / "reply_driver"],
        input="".join(json.dumps(DEFAULTS | job) + "\n" for job in jobs).encode(),
        capture_output=True,
        timeout=TIMEOUT_S,
        check=False,
    )
    assert result.returncode == 0, result.stderr.decode()
    return [json.loads(line) for line in result.stdout.splitlines()]
