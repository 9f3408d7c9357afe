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


def test_probes_know_nothing_of_what_is_done_with_their_readings():
    above = tuple(f"condor_watchdog.{name}" for name in ("rules", "tick", "diagnosis", "sweep", "cli"))
    for module in (module for module in SOURCES if module.startswith("condor_watchdog.probes")):
        assert [name for name in imports_of(module) if name.startswith(above)] == [], module


def test_rules_import_nothing_that_looks_or_tells_the_time():
    """So neither a stepped wall clock nor a wrong mtime can reach them."""
    pure = {"__future__", "collections.abc", "dataclasses", "math", "typing"}
    for module in (module for module in SOURCES if module.startswith("condor_watchdog.rules.")):
        assert {name for name in imports_of(module) if not name.startswith("condor_watchdog")} <= pure, module


def test_ties_go_to_the_rules_that_fire_alone_and_then_to_the_lower_code():
    assert list(RULES.values()) == sorted(RULES.values(), key=lambda rule: (not rule.fires_alone, rule.code))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_nothing_outside_the_rules_knows_one(rule):
    for module in (module for module in SOURCES if not module.startswith("condor_watchdog.rules")):
        assert type(rule).__module__ not in imports_of(module), module
        if module.split(".")[1:2] in (["tick"], ["diagnosis"]) and not module.endswith(".migration"):
            assert not re.search(f"[\"']{rule.name}[\"']|{rule.code}", SOURCES[module].read_text()), module
