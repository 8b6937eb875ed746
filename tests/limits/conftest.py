"""Each limit of docs/limits.md is passed here, by a program that may take no more than 2 GB.

The cases record how long a refusal takes, and bench/refusals.py judges that.
"""

import contextlib
import subprocess
import time

import pytest

# All private memory that can be written counts, also before it is touched.
CAP = ("prlimit", "--data=2000000000")


@pytest.fixture(scope="session")
def memory_cap():
    """The `launcher` of a Server."""
    return CAP


@pytest.fixture
def timed(record_property):
    """`with timed():` goes around a refusal, and nothing else."""

    @contextlib.contextmanager
    def measure():
        start = time.perf_counter()
        yield
        record_property("refusal_seconds", time.perf_counter() - start)

    return measure


@pytest.fixture
def refusal(build_dir, timed):
    """Runs the program, which must end with an error of its own, and gives that error."""

    def run(*args, stdin=b""):
        with timed():
            result = subprocess.run(
                [*CAP, build_dir / "scoria", *map(str, args)], input=stdin, capture_output=True, timeout=300
            )
        message = result.stderr.decode(errors="replace")
        assert 0 < result.returncode < 126, f"exit {result.returncode}: {message}"
        return message

    return run
