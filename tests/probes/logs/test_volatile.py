"""Which lines of real programs are the same but for the time. Each is a function of the seconds that have passed."""

import calendar
import time

import pytest

from condor_watchdog.probes.logs.volatile import Masker, is_complaint

START = calendar.timegm((2027, 3, 9, 23, 56, 40))  # the later line comes after midnight


def at(form, seconds, zone_hours=0):
    return time.strftime(form, time.gmtime(START + seconds + zone_hours * 3600))


def curl(seconds, received):
    speed, spent = 9000 // seconds, f"{seconds // 3600:2}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"  0 85.8M    0 {received:5}    0     0 {speed:6}      0 {seconds:3}d 04h {spent} {seconds:3}d 03h     0"


SAME = {
    "logging": lambda s: at(f"%Y-%m-%d %H:%M:%S,{s % 1000:03} - INFO - waiting", s),
    "log4j": lambda s: at(f"%H:%M:%S.{s % 1000:03} [main] INFO  Pool - no connection", s, 9),
    "spark": lambda s: at("%y/%m/%d %H:%M:%S WARN Initial job has not accepted any resources", s, -8),
    "iso": lambda s: at(f"%Y-%m-%dT%H:%M:%S.{s:06}+05:30 heartbeat", s, 5.5),
    "compact": lambda s: at("%Y%m%dT%H%M%SZ ping", s),
    "syslog": lambda s: at("%b %e %H:%M:%S node7 agent: ping", s),
    "date": lambda s: at("%a %b %e %H:%M:%S UTC %Y: lock is taken", s),
    "web": lambda s: at("[%d/%b/%Y:%H:%M:%S +0000] GET /health", s),
    "minutes": lambda s: at("[%H:%M] no jobs", s),
    "epoch": lambda s: f'{{"ts": {START + s}.{s}, "msg": "ping"}}',
    "epoch ms": lambda s: f"{START + s}{s % 1000:03} ping",
    "tqdm": lambda s: f" 40%|████      | 4/10 [{s // 60:02}:{s % 60:02}<{s // 40:02}:10, {s / 4:.2f}s/it]",
    "tqdm without a total": lambda s: f"17it [{s // 60:02}:{s % 60:02}, {17 / s:5.2f}it/s]",
    "tqdm in bytes": lambda s: f"model.bin:   1%|  | 10.5M/990M [{s // 60:02}:{s % 60:02}<?, {s}kB/s]",
    "curl": lambda s: curl(s, 5000),
    "wget": lambda s: (
        f"data.tar   12%[==>      ]   1.2M  {'--.-' if s > 99 else '3.1'}KB/s    eta {s // 60}m {s % 60}s"
    ),
    "wget's retry": lambda s: at(f"--%Y-%m-%d %H:%M:%S--  (try:{s // 30:2})  http://localhost/data", s),
    "attempt": lambda s: f"Read timed out. Retrying in {s}s (attempt {s}/999)",
    "hadoop": lambda s: f"Retrying connect to server. Already tried {s} time(s)",
    "terraform": lambda s: f"Still creating... [{s // 60}m{s % 60}s elapsed]",
    "ray": lambda s: f"Current status (running for 00:{s // 60:02}:{s % 60:02}.17)",
    "rclone": lambda s: f" * run.h5: 10% /47.684Mi, {'23.4Ki/s, 31m2s' if s < 99 else '0/s, 2y3w4d'}",
    "rclone past 292 years": lambda s: (
        f"4.7 MiB / 47 MiB, 10%, 0 B/s, ETA {'35y46w' if s < 99 else '-110y24w15s709ms'}"
    ),
    "rclone at a standstill": lambda s: f"4.7 MiB / 47 MiB, 10%, {'9 KiB/s, ETA 1h2m' if s < 99 else '0 B/s, ETA -'}",
    "a failure's UUID": lambda s: f"request 1b4e28ba-2fa1-11d2-883f-{s:012x} failed with 503",
    "a failure's id": lambda s: f"connection refused (trace=4bf92f35{s:08x})",
    "a failure's attempts": lambda s: f"no answer after {s} attempts",
    "an attempt's end": lambda s: f"attempt {s} of 999 fails",
    "elapsed": lambda s: f"barrier pending, elapsed={s}.5",
}
NEW = {
    "count": lambda s: at(f"%H:%M:%S finished task {s}", s),
    "date far from today": lambda s: f"Timing for main: time 2019-03-{1 + s % 28:02}_06:00:00",
    "time that is not the present": lambda s: f"model clock 06:{10 + s // 60}:00",
    "simulated seconds": lambda s: f"t = {s}.5 s",
    "simulated, and a word of waiting": lambda s: f"simulated time {s} s, elapsed 1 s",
    "what remains": lambda s: f"remaining: {999 - s} files",
    "velocity": lambda s: f"wind {s} m/s",
    "an id": lambda s: f"uploading 4bf92f35{s:08x}",
    "an id without errors": lambda s: f"shard 4bf92f35{s:08x}: errors=0",
    "a failing file": lambda s: f"cannot parse /data/4bf92f35{s:08x}.json",
    "a count of failures": lambda s: f"failed {10_000_000 + s}",
    "trial": lambda s: f"trial {s} started",
    "a count of things": lambda s: f"tried {s} of 5000 seeds",
    "a search's tries": lambda s: f"tries: {s}",
    "a sampler's attempts": lambda s: f"{s} attempts so far",
    "things that are tried again": lambda s: f"retrying {s}/5000 samples",
    "a bar": lambda s: f"[{'#' * (s // 7):<100}]",
    "a number sign": lambda s: "#" * (s // 7),
    "entry": lambda s: f"entry {s} stored",
    "identifier": lambda s: f"event {1_500_000_000 + s}",
    "tqdm": lambda s: f" 40%|████      | {s}/1000 [00:10<00:10, 1.00it/s]",
    "curl": lambda s: curl(s, 5000 + s),
}


def masked(line_at, seconds):
    return Masker(START + seconds - 300, START + seconds + 20).mask(line_at(seconds).encode())


@pytest.mark.parametrize("name", SAME)
def test_only_the_time_has_moved(name):
    assert SAME[name](7) != SAME[name](307) and masked(SAME[name], 7) == masked(SAME[name], 307)


@pytest.mark.parametrize("name", NEW)
def test_anything_else_is_new(name):
    assert masked(NEW[name], 7) != masked(NEW[name], 307)


@pytest.mark.parametrize(
    "line",
    ["503, retrying", "lock not acquired", "status: RUNNING", "queued", "Rate limited", "not done yet", "CN:1 DL:0B"],
)
def test_complaints(line):
    assert is_complaint(line.encode())


@pytest.mark.parametrize("line", ["INSERT 0 1000", "ok", "step finished, 0 errors", "notebook saved", "batch"])
def test_other_lines(line):
    assert not is_complaint(line.encode())


@pytest.mark.parametrize("form", ["forecast for 2019-03-01 {:02}:00:00", "valid at {:02}:00"])
def test_hourly_data_is_new_also_on_the_hour(form):
    on_the_hour = calendar.timegm((2027, 3, 9, 21, 0, 0))
    masker = Masker(on_the_hour - 100, on_the_hour + 200)
    assert len({masker.mask(form.format(hour).encode()) for hour in range(24)}) == 24
