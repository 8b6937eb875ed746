"""The program in docs/library.md."""

import subprocess

from support.chain_model import write_chain_model


def test_it_streams_a_reply_or_prints_the_error(build_dir, tmp_path):
    def run():
        return subprocess.run([build_dir / "tests" / "library_example"], cwd=tmp_path, capture_output=True)

    missing = run()
    assert (missing.returncode, missing.stdout) == (1, b"")
    assert b"model.gguf" in missing.stderr

    write_chain_model(tmp_path / "model.gguf", template="{{ messages[0].content }}a")
    answered = run()
    assert (answered.returncode, answered.stdout, answered.stderr) == (0, b"bc", b"")
