import pytest
from hypothesis import HealthCheck, settings

from tests.support import Unavailable, in_ci
from tests.support.jobs import Job

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


_FIXTURES_OF_PURE_TESTS = {"tmp_path", "tmp_path_factory", "monkeypatch", "request", "capsys"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is quick if neither its module nor a fixture starts a job, a pool or a command."""
    for item in items:
        lists = [mark.args[0] for mark in item.iter_markers("parametrize") if not mark.kwargs.get("indirect")]
        parameters = {name.strip() for each in lists for name in (each.split(",") if isinstance(each, str) else each)}
        starts_some = hasattr(item.module, "subprocess") or item.get_closest_marker("pool")
        if set(item.fixturenames) - parameters <= _FIXTURES_OF_PURE_TESTS and not starts_some:
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _skip_if_unavailable())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skip_if_unavailable())


def _skip_if_unavailable():
    try:
        return (yield)
    except Unavailable as why:
        if in_ci():
            raise
        pytest.skip(str(why))


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    job.close()
