import os
import subprocess

import pytest

from tests.support import COMMAND


@pytest.fixture
def check(tmp_path):
    """Writes the text and any other files, and checks it from their folder."""

    def check(text, *flags, name="job.sub", files=None):
        for path, content in {name: text, **(files or {})}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        environment = {"CONDOR_CONFIG": "/no/such/config", "LANG": "C.UTF-8", "PATH": f"{tmp_path}:{os.defpath}"}
        done = subprocess.run([COMMAND, "check", name, *flags], capture_output=True, env=environment, cwd=tmp_path)
        assert b"Traceback (most recent call last):" not in done.stderr, done.stderr.decode()
        return done.returncode, (done.stdout + done.stderr).decode()

    return check
