"""BLAKE3 against the package of its authors, with every set of vector instructions that this processor has."""

import random
import subprocess

from blake3 import blake3


def test_hashes_equal_the_reference(build_dir, tmp_path):
    rng = random.Random(1)
    data = rng.randbytes(3 << 20)
    (tmp_path / "data").write_bytes(data)
    around_subtrees = [
        (chunks << 10) + extra for chunks in (16, 17, 32, 256, 257, 512, 768, 1024) for extra in (-1, 0, 1)
    ]
    lengths = [*range(4098), *around_subtrees, *(rng.randrange(4098, len(data)) for _ in range(40))]
    modes = [{}, {"key": blake3(b"key").digest()}, {"derive_key_context": "context"}]
    expected = [[str(length), *(blake3(data[:length], **mode).hexdigest() for mode in modes)] for length in lengths]

    command = [build_dir / "tests" / "scoria_blake3", tmp_path / "data", *map(str, lengths)]
    by_target = {}
    for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
        target, *row = line.split()
        by_target.setdefault(target, []).append(row)
    assert by_target
    for target, rows in by_target.items():
        assert rows == expected, target
