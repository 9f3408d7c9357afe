"""The site's guards on the sweep's route, which hear only the startd."""

import pytest

from condor_watchdog.sweep.config import CONTAINER_ATTRIBUTES, Config
from condor_watchdog.sweep.guards import may_be_container, read_guarded_site
from condor_watchdog.sweep.startd import Slot

CONFIG = Config("", "", "", "", "", [*CONTAINER_ATTRIBUTES, "Project"], 60, 300, [])


def slot(**attributes):
    return Slot("slot1", "ap#1.0#1", 7, 0, {"remoteuser": "ann@example.org", **attributes})


@pytest.mark.parametrize(
    ("guard", "attributes", "allowed", "mistake"),
    [
        ("true", {}, True, ""),
        ('Owner == "ann" && User == "ann@example.org"', {}, True, ""),
        ('member(MY.Owner, {"bob", "AcctGroup"})', {}, False, ""),
        ('Project =!= "barred"', {}, True, ""),
        ('Project =!= "barred"', {"project": "barred"}, False, ""),
        ('Project =!= "barred"', {"project": '/Expr(strcat("barred"))/'}, False, "Project"),
        ('AcctGroup =!= "barred"', {}, False, "AcctGroup"),
    ],
)
def test_a_guard_is_false_where_the_startd_does_not_tell(tmp_path, monkeypatch, guard, attributes, allowed, mistake):
    (tmp_path / "site").write_text(f"AllowProbe = {guard}\nAllowTrace = {guard}\n")
    monkeypatch.setenv("CONDOR_WATCHDOG_CONFIG", str(tmp_path / "site"))
    site = read_guarded_site(slot(**attributes), CONFIG)
    assert (site.allow_probe, site.allow_trace) == (allowed, allowed)
    assert [mistake in each for each in site.mistakes] == [True] * 2 * bool(mistake)


def test_in_doubt_a_job_is_a_container_job():
    assert not may_be_container(slot(wantcontainer=False, dockerimage=""), CONFIG)
    assert may_be_container(slot(wantdocker="/Expr(1 == 1)/"), CONFIG)
    assert may_be_container(slot(), CONFIG._replace(job_attributes=["JobPid"]))
