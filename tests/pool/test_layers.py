"""A layer is cached for a week, so it must not depend on the process that happened to build it."""

import pytest

from .layers import run


@pytest.mark.parametrize("name", ["CONDOR_CONFIG", "_CONDOR_LOG", "_condor_LOCAL_DIR"])
def test_a_build_sees_none_of_htcondors_variables(name, monkeypatch):
    monkeypatch.setenv(name, "/dev/null")
    monkeypatch.setenv("http_proxy", "kept")
    seen = run("env", "-0").split("\0")
    assert f"{name}=/dev/null" not in seen
    assert "http_proxy=kept" in seen
