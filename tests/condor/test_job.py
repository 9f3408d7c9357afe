"""A job's folders under an EXECUTE that has a symbolic link in it."""

import pytest

from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.job import Job
from tests.support.jobs import ad_text


@pytest.fixture(autouse=True)
def _execute(tmp_path):
    (tmp_path / "disk/dir_7/scratch").mkdir(parents=True)
    (tmp_path / "link").symlink_to("disk")


def job_in(scratch, **attributes):
    return Job(Ad.parse(ad_text({"Out": "out", **attributes})), {"_CONDOR_SCRATCH_DIR": str(scratch)})


@pytest.mark.parametrize("slot", ["dir_7", "dir_7/scratch"])
@pytest.mark.parametrize("known_as", ["disk", "link"], ids=["to the sweep", "to the hook"])
def test_the_sandbox_has_the_kernels_name(tmp_path, slot, known_as):
    job = job_in(tmp_path / known_as / slot, Iwd=f"{tmp_path}/link//{slot}", OrigIwd="/home/ada")
    real = str(tmp_path.resolve() / "disk" / slot)
    assert (job.transfers_files, job.iwd, job.scratch, job.home, job.outputs) == (
        True,
        real,
        real,
        real,
        [f"{real}/out"],
    )


def test_a_users_own_folder_of_the_same_name_is_no_sandbox(tmp_path):
    job = job_in(tmp_path / "disk/dir_7", Iwd="/home/ada/dir_7")
    assert (job.transfers_files, job.iwd) == (False, "/home/ada/dir_7")


def test_a_link_that_the_job_has_put_in_place_of_its_folder_is_not_followed(tmp_path):
    scratch = tmp_path.resolve() / "disk/dir_7/scratch"
    scratch.rmdir()
    scratch.symlink_to("/etc")
    assert job_in(scratch).scratch == str(scratch)
