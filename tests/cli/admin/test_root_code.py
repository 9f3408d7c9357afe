"""Code that another user could change, by any way that leads to it."""

import os

import pytest

from condor_watchdog.cli.admin.program_checks import root_objection


@pytest.fixture
def sweep(tmp_path):
    """Reached through a link, as is its Python."""
    for folder in ("bin", "real", "python", "links"):
        (tmp_path / folder).mkdir(0o755)
    for name, text in (("real/sweep", f"#!{tmp_path}/links/python3 -I\n"), ("python/python3", "")):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "bin/sweep").symlink_to("../real/sweep")
    (tmp_path / "links/python3").symlink_to(tmp_path / "python/python3")
    return tmp_path / "bin/sweep"


@pytest.mark.parametrize("name", ["", "bin", "real", "real/sweep", "links", "python", "python/python3"])
@pytest.mark.parametrize("mode", [0o775, 0o757])
def test_each_step_counts(tmp_path, sweep, name, mode):
    assert root_objection(sweep, is_ours=False) is None
    (tmp_path / name).chmod(mode)
    assert f"{tmp_path / name} is " in root_objection(sweep, is_ours=False)[0]


def test_a_sticky_folder_guards_what_is_in_it_but_takes_new_modules(tmp_path, sweep):
    tmp_path.chmod(0o1777)
    assert root_objection(sweep, is_ours=False) is None
    (tmp_path / "real").chmod(0o1777)
    assert "real is world-writable" in root_objection(sweep, is_ours=False)[0]


def test_a_missing_sweep_is_named(sweep):
    os.unlink(sweep.resolve())
    assert "is missing" in root_objection(sweep)[0]
