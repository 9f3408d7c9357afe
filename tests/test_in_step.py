"""The config files and the docs agree with the tables in the code."""

import re

import pytest

from condor_watchdog import limits
from condor_watchdog.rules import RULES
from condor_watchdog.thresholds import SIGNS
from condor_watchdog.tick.attributes import NAMES
from condor_watchdog.tick.options import TABLE
from tests.scenarios.all_rows import HEALTHY, STUCK
from tests.support import PROJECT

PAGES = [*sorted(PROJECT.glob("*.md")), *sorted((PROJECT / "docs").rglob("*.md"))]


def read(name):
    return (PROJECT / name).read_text(encoding="utf-8")


def test_every_setting_is_a_submit_command_of_its_type():
    commands = re.findall(r"^  (Watchdog\w*) = (.*)$", read("condor_config.d/99-watchdog-access.conf"), re.M)
    assert sorted(commands) == sorted(
        (each.name, '"string"' if each.kind.is_text else each.kind.example) for each in TABLE
    )


def test_reference_has_every_setting_rule_and_result():
    page = read("docs/reference/settings.md")
    assert set(re.findall(r"\bWatchdog\w*", page)) == {setting.name for setting in TABLE}
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \| ([^|]*)", page, re.M)
    stated = {name: (int(code), set(re.findall(r"Watchdog\w+", settings))) for name, code, settings in rows}
    assert stated == {name: (rule.code, {each.name for each in rule.settings}) for name, rule in RULES.items()}
    assert [name for name in NAMES if f"`{name}`" not in read("docs/reference/attributes.md")] == []


def test_limits_page_has_every_limit():
    rows = re.findall(r"\| `([A-Z_]+)` \| ([\d,]+) ?(\w*) \|", read("docs/reference/limits.md"))
    stated = {
        name: int(number.replace(",", "")) * {"MiB": 1 << 20, "KiB": 1024}.get(unit, 1) for name, number, unit in rows
    }
    assert stated == {
        name: value for name, value in vars(limits).items() if name.isupper() and name not in ("MIB", "FACTOR")
    }


def test_thresholds_page_has_every_sign():
    rows = re.findall(r"^\| `([^`]+)` \| (life|work) \| (any|[\d.,]+)", read("docs/internals/thresholds.md"), re.M)
    stated = [(name, level, float(number.replace("any", "0").replace(",", ""))) for name, level, number in rows]
    assert stated == [(name, row.level.name.lower(), row.threshold) for name, row in SIGNS.items()]


@pytest.mark.parametrize(("folder", "words"), [("docs/guide", 2500), ("docs", 18_000)])
def test_the_manual_is_short(folder, words):
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in (PROJECT / folder).rglob("*.md")) < words


def test_scorecard_counts_every_row():
    page = read("docs/internals/scorecard.md")
    assert f"Caught, of {len(STUCK)}" in page and f"Called stuck, of {len(HEALTHY)}" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
