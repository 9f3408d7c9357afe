"""The rows whose verdicts depend on their real periods, all side by side, with a timeout of a minute."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.scenarios.pace import IN_CI
from tests.scenarios.rows_paced import HEALTHY, STUCK
from tests.scenarios.runner import faults_of_stuck, run_case


def cases(table):
    return [
        pytest.param(case, id=f"{case.command} {getattr(case.staging, '__name__', '')}")
        for row in table
        if not row.slow
        for case in row.cases
    ]


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    build_folder = tmp_path_factory.mktemp("build")
    chosen = [item.callspec.params["case"] for item in request.session.items if item.module is request.module]
    with ThreadPoolExecutor(len(chosen)) as executor:
        yield {
            id(it): executor.submit(
                run_case, it, bool(it.reason), tmp_path_factory.mktemp("case"), build_folder, pace=IN_CI
            )
            for it in chosen
        }


@pytest.mark.parametrize("case", cases(STUCK))
def test_stuck_and_caught_on_time(case, outcomes):
    outcome = outcomes[id(case)].result()
    assert outcome.verdicts, outcome.last
    assert IN_CI.timeout <= min(outcome.seconds.values()) <= IN_CI.latest_verdict + IN_CI.interval / 2
    assert faults_of_stuck(case, outcome) == {}
    assert outcome.unharmed


@pytest.mark.parametrize("case", cases(HEALTHY))
def test_healthy(case, outcomes):
    outcome = outcomes[id(case)].result()
    assert outcome.verdicts == {}
    assert not outcome.stays_unknown("any"), outcome.last
    assert outcome.unharmed
