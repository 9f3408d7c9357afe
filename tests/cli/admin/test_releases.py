"""Which HTCondor releases an update hook harms."""

import pytest

from condor_watchdog.cli.admin import machine, releases
from tests.support import PROJECT


@pytest.mark.parametrize(
    ("version", "costs_cgroups", "stops_jobs"),
    [
        ("23.0.27", True, True),
        ("23.9.6", True, False),
        ("23.10.26", True, False),
        ("23.10.27", True, True),
        ("24.0.9", True, False),
        ("24.0.10", True, True),
        ("24.7.3", True, False),
        ("24.8.1", False, False),
        ("24.12.13", False, False),
        ("25.0.13", False, False),
        ("", False, False),
    ],
)
def test_harm_by_release_and_configuration(monkeypatch, version, costs_cgroups, stops_jobs):
    knobs = {"CONDOR_VERSION": version, "BASE_CGROUP": "htcondor", "USE_PROCD": "true"}
    monkeypatch.setattr(machine, "knob", knobs.get)
    assert (releases.hook_costs_cgroups(), releases.hook_stops_jobs()) == (costs_cgroups, stops_jobs)
    knobs.update(BASE_CGROUP="", USE_PROCD="False")
    assert not (releases.hook_costs_cgroups() or releases.hook_stops_jobs())


def test_the_config_file_guards_the_same_releases():
    text = (PROJECT / "condor_config.d/99-watchdog-execute.conf").read_text()
    for (major, minor), first in releases._LOSES_PROCD.items():
        guard = f"if version == {major}.{minor}\n  if version >= {major}.{minor}.{first}\n"
        assert guard + "    STARTER.USE_PROCD = false\n" in text
