"""The rows that suit a short timeout, against the real hook. They run side by side, and each test waits for its own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from condor_watchdog.cli.queue.earlier_releases import cause_in_reason
from condor_watchdog.rules import RULES
from tests.scenarios import rows
from tests.scenarios.all_rows import HEALTHY, STUCK
from tests.scenarios.rows import TIMEOUT
from tests.scenarios.runner import AT_ONCE, faults_of_stuck, run_case


def cases(table):
    return [
        pytest.param(case, id=f"{row.kind}: {case.command}")
        for row in table
        if not row.slow
        for case in row.cases
        if not case.is_paced
    ]


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    build_folder = tmp_path_factory.mktemp("build")
    chosen = [item for item in request.session.items if item.module is request.module and hasattr(item, "callspec")]
    with ThreadPoolExecutor(AT_ONCE) as executor:
        yield {
            id(case): executor.submit(run_case, case, bool(case.reason), tmp_path_factory.mktemp("case"), build_folder)
            for case in (item.callspec.params["case"] for item in chosen)
        }


@pytest.mark.parametrize("case", cases(STUCK))
def test_stuck(case, outcomes):
    outcome = outcomes[id(case)].result()
    assert outcome.verdicts.keys() == case.settings.keys(), outcome.last
    for rule, verdict in outcome.verdicts.items():
        assert (verdict["Rule"], verdict["Code"]) == (rule, RULES[rule].code)
        assert outcome.seconds[rule] >= (0 if rule == "error" else TIMEOUT)
        assert str(outcome.words["pid"]) in verdict["Evidence"]
        if "OpenMP" not in verdict["Reason"]:  # a hang that earlier releases knew is counted alike in their records
            assert verdict["Cause"] == cause_in_reason(verdict["Reason"], rule)
    assert faults_of_stuck(case, outcome) == {}
    assert outcome.unharmed


@pytest.mark.parametrize("case", cases(HEALTHY))
def test_healthy(case, outcomes):
    outcome = outcomes[id(case)].result()
    assert outcome.verdicts == {}
    assert [outcome.stays_unknown(key) for key in case.settings] == [case.unknown] * len(case.settings), outcome.last
    assert outcome.unharmed


def test_no_row_is_missing():
    assert (len(rows.STUCK), len(rows.HEALTHY)) == (
        22,
        17,
    )  # the eighteenth healthy kind needs a pool: see pool/test_hook.py
