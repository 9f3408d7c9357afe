"""The rules of the package's design that a program can check."""

import ast
import graphlib
import re
from importlib.util import resolve_name

import pytest

from condor_watchdog.rules import RULES
from tests.support import PROJECT

ROOT = PROJECT / "watchdog"
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
LOWEST_FIRST = (
    "limits", "masking", "text", "thresholds", "cause", "linux", "condor", "storage", "settings", "probes", "signs",
    "rules", "copying", "diagnosis", "tick", "sweep", "node", "cli", "hook",
)  # fmt: skip


def imports_of(module):
    """With those inside functions."""
    path = SOURCES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{each.name}" if f"{base}.{each.name}" in SOURCES else base for each in node.names)


def test_no_import_goes_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(imports_of(module)) for module in SOURCES}).static_order()
    assert set(order) >= SOURCES.keys()


def test_no_folder_imports_a_higher_one():
    for module in SOURCES.keys() - {"condor_watchdog"}:
        imported = {name.split(".")[1] for name in imports_of(module) if name.startswith("condor_watchdog.")}
        assert imported <= set(LOWEST_FIRST[: LOWEST_FIRST.index(module.split(".")[1]) + 1]), module


def test_probes_know_no_threshold_but_that_of_a_busy_gpu():
    """HTCondor's count of GPU time is blurred, and the probe must know what may hide in the blur."""
    for module in (module for module in SOURCES if module.startswith("condor_watchdog.probes")):
        names = re.findall(r"thresholds import (.*)|import (thresholds)", SOURCES[module].read_text())
        assert {"".join(name) for name in names} <= {"Sign", "BUSY_GPUS"}, module


def test_rules_and_signs_import_nothing_that_looks_or_tells_the_time():
    """So neither a stepped wall clock nor a wrong mtime can reach them."""
    pure = {"__future__", "collections", "collections.abc", "dataclasses", "math", "typing"}
    for module in (
        module for module in SOURCES if module.startswith(("condor_watchdog.rules.", "condor_watchdog.signs."))
    ):
        assert {name for name in imports_of(module) if not name.startswith("condor_watchdog")} <= pure, module


def test_ties_go_to_the_rules_that_fire_alone_and_then_to_the_lower_code():
    assert list(RULES.values()) == sorted(RULES.values(), key=lambda rule: (not rule.fires_alone, rule.code))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_nothing_outside_the_rules_knows_one(rule):
    for module in (module for module in SOURCES if not module.startswith("condor_watchdog.rules")):
        assert type(rule).__module__ not in imports_of(module), module
        if module.split(".")[1:2] in (["tick"], ["diagnosis"]) and not module.endswith(".migration"):
            assert not re.search(f"[\"']{rule.name}[\"']|{rule.code}", SOURCES[module].read_text()), module
