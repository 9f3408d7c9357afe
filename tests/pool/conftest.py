import pytest

from .pool import Pool


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A daemon that dies fails tests that have nothing to do with it, so their reports tell of it."""
    report = yield
    if report.failed:
        report.sections += [("daemons that died", deaths) for pool in Pool.running if (deaths := pool.deaths())]
    return report
