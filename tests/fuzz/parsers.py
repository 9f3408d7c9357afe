"""`make fuzz`: coverage-guided fuzzing of the parsers that we wrote. SECONDS_EACH sets the time for each."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

from tests.support import PROJECT

with atheris.instrument_imports(include=["condor_watchdog"]):
    from condor_watchdog import text
    from condor_watchdog.cli.queue.earlier_releases import cause_in_reason
    from condor_watchdog.condor import ad, job, quoting, site
    from condor_watchdog.diagnosis import evidence
    from condor_watchdog.diagnosis import log_tails as endings
    from condor_watchdog.linux import address_space as maps
    from condor_watchdog.linux import cgroup, locks, mounts, sock_diag
    from condor_watchdog.linux import procfs as proc
    from condor_watchdog.linux.unwind import elf, frame_tables, prologue
    from condor_watchdog.probes import script as running
    from condor_watchdog.probes.logs import reader
    from condor_watchdog.probes.processes import usage as activity
    from condor_watchdog.probes.stacks import native as names
    from condor_watchdog.probes.stacks import python
    from condor_watchdog.probes.stacks.native import SourceLines
    from condor_watchdog.settings import paths, values
    from condor_watchdog.storage.codec import to_json
    from condor_watchdog.tick import parallel
    from condor_watchdog.tick.attributes import progress_value
    from condor_watchdog.tick.options import read_options
    from condor_watchdog.tick.state import parse_state


def refusing(parse, data):
    """A ValueError is how a parser says no. Anything else that it raises is a fault."""
    with contextlib.suppress(ValueError):
        return parse(data)


def durations(data):
    if (seconds := refusing(values.duration, os.fsdecode(data))) is not None:
        assert abs(values.duration(text.duration(seconds)) - seconds) < 0.011


def path_lists(data):
    assert all(name and "\0" not in name for name in refusing(paths.paths, os.fsdecode(data)) or [])


def proc_files(data):
    refusing(proc.parse_stat, data)
    refusing(proc.parse_syscall, data)
    for parse in (proc.parse_fields, cgroup.parse_membership, locks.parse_lock_waits):
        parse(data)
    locks.parse_held_locks(data)
    for _, message in sock_diag.messages(data):
        sock_diag.parse_connection(message, {0})
    maps.mapping_at(maps.parse_maps(data), len(data))
    mounts.mount_of(os.fsdecode(data[-8:]), mounts.parse_mounts(data))


def state(data):
    if parsed := refusing(parse_state, data):
        assert to_json(parse_state(to_json(parsed))) == to_json(parsed)
        if sample := getattr(parsed.execution.probes.get("processes"), "sample", None):
            activity.measure(sample, sample)


def script_output(data):
    outcome = running.parse_output(data)
    assert len(outcome.values) <= 20
    for name, value in outcome.values.items():
        assert ad.is_name(name) and quoting.old_syntax(ad.literal(value)) == value and value.isprintable()


def ad_and_site_file(data):
    parsed = ad.Ad.parse(data)
    job.Job(parsed, {})
    read_options(parsed, site.parse_site(data, "site", parsed))


def job_text(data):
    reader.tidy(data).decode()
    words = os.fsdecode(data)
    assert len(quoting.new_syntax(progress_value(words)).encode()) <= 993
    evidence.as_lines(evidence.format_evidence(words.split(","), 99, words.split(";")))
    parallel.parse_report(words)
    endings.ending_of(words.split("\n"))
    cause_in_reason(words, "stall")


def elf_files(data):
    if file := elf.parse_elf(io.BytesIO(data)):
        tables, source = frame_tables.FrameTables(file), SourceLines(file)
        symbol = file.exported("step")
        for address in (symbol.start + 4 if symbol else 0, *(each.address for each in file.segments[:4])):
            if rule := tables.rule_at(address):
                assert rule.start <= address < rule.start + rule.size
                file.names_at(rule.start)
                prologue.reserved_bytes(file.read(rule.start, 4096), address - rule.start)
            source.at(address)
        frame_tables.index_entries(file.read(*file.section_span(".eh_frame")))


def stack_text(data):
    assert len(names.readable(data.decode(errors="replace").replace("\0", "").split("\n"))) <= 120
    refusing(python.parse_dump, data)
    prologue.ends_in_indirect_call(data[:8])
    prologue.call_distance(data[:8])


def small_library():
    flags = ["-g", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]
    with tempfile.TemporaryDirectory() as folder:
        source = b"int step(int n) { volatile char a[9]; return n ? step(n - 1) + a[0] : 0; }"
        subprocess.run(["cc", *flags, "-xc", "-", "-o", f"{folder}/seed"], input=source, check=True)
        return Path(folder, "seed").read_bytes()


SEEDS = {
    elf_files: [small_library()],
    stack_text: [
        b"_ZNK3sim4GridIdEclEi.cold\n__grid_MOD_step",
        b'[{"os_thread_id":1,"thread_id":2,"thread_name":"a","frames":[{"name":"f","filename":"a.py","line":1}]}]',
    ],
    durations: [b"1h30m", b"01:30:00", b"2 hours", b"1.5"],
    path_lists: [b"a, b/*.c"],
    proc_files: [
        *(
            Path("/proc/self", name).read_bytes()[:600]
            for name in ("stat", "syscall", "mountinfo", "cgroup", "net/tcp", "maps")
        ),
        b"1: POSIX ADVISORY WRITE 41 fe:00:9 0 EOF\n1: -> POSIX ADVISORY WRITE 42 fe:00:9 0 EOF\n",
    ],
    state: [(PROJECT / "tests/data/states/format-1-stuck.json").read_bytes()],
    script_output: [b'A = 1\nB = "x\\"y"\nC = -2.5e3\nD = true\n'],
    ad_and_site_file: [b'JobPid = 1\nWatchdogFiles = {"a"}\nWatchdogGrace = JobPid * 2 # c\nAllowTrace = false\n'],
    job_text: [b'\x1b[1m"1;stall;;x\\"\xff\r\n', b"-1.5e3"],
}


def main(arguments):
    if len(arguments) == 2:
        seconds, name = arguments
        target, folder = globals()[name], PROJECT / ".fuzz" / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(SEEDS[target]):
            (folder / f"seed{number}").write_bytes(seed)
        flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=8192", f"-artifact_prefix={folder}-"]
        atheris.Setup([name, str(folder), *flags], target)
        atheris.Fuzz()
    failed = False
    for target in SEEDS:
        command = [sys.executable, "-m", __spec__.name, *(arguments or ["30"]), target.__name__]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        print(
            f"{target.__name__}:", *done.stdout.splitlines()[-30 if done.returncode else -1 :], sep="\n  ", flush=True
        )
        failed |= done.returncode != 0
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
