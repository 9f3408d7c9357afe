import errno
import struct

import pytest

from condor_watchdog.linux.address_space import mapping_at, read_maps
from condor_watchdog.linux.perf import Sample, parse_samples, sample_threads, why_denied
from condor_watchdog.linux.procfs import Proc


def test_samples_lie_in_the_threads_code_and_stack(job):
    job.start("echo begun; while :; do :; done").wait_for_output("begun")
    samples = sample_threads([job.pid], 50, 30, stack_bytes=64)[job.pid]
    mappings = read_maps(Proc(), job.pid)
    assert len(samples) == 50
    assert all(mapping_at(mappings, sample.ip).is_code() for sample in samples)
    assert {(mapping_at(mappings, sample.sp).path, len(sample.stack)) for sample in samples} == {("[stack]", 64)}


def test_thread_that_sleeps_or_has_ended_gives_none(job):
    pid = job.start_idle().pid
    assert sample_threads([pid], 1, 0.05) == {pid: []}
    job.kill()
    assert sample_threads([pid], 1, 0.5) == {pid: []}


def test_other_records_and_a_cut_one_are_skipped():
    sample = struct.pack("IHH4Q", 9, 0, 40, 2, 5, 6, 7)
    throttled, of_32_bits = struct.pack("IHH3Q", 5, 0, 32, 2, 0, 0), struct.pack("IHH4Q", 9, 0, 40, 1, 1, 1, 1)
    data = throttled + of_32_bits + sample + sample[:-8]
    assert list(parse_samples(data, ["x29", "sp", "ip"], False)) == [Sample(7, 6, {"x29": 5}, b"")]


@pytest.mark.parametrize(
    ("error", "level", "cause"),
    [
        (errno.EACCES, 3, "kernel.perf_event_paranoid is 3"),
        (errno.EPERM, 2, "seccomp"),
        (errno.EACCES, -1, "not dumpable"),
        (errno.ENOSYS, 4, "not implemented"),
    ],
)
def test_denial_names_its_cause(tmp_path, error, level, cause):
    (tmp_path / "sys/kernel").mkdir(parents=True)
    (tmp_path / "sys/kernel/perf_event_paranoid").write_text(f"{level}\n")
    assert cause in why_denied(error, Proc(str(tmp_path)))
