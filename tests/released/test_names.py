"""Every released name keeps working.

The keys of `status --json` and the machine's attributes need a pool: see pool/test_commands.py and pool/test_node.py.
"""

import re
import subprocess

import pytest

from condor_watchdog.cause import Cause
from condor_watchdog.cli.main import build_parser
from condor_watchdog.cli.queue.prometheus import format_metrics
from condor_watchdog.cli.queue.tally import Tally
from condor_watchdog.rules import RULES
from tests.released.names import CALLS, CAUSES, CODES, KNOBS, METRICS, RESULTS, SETTINGS, SITE_KEYS
from tests.support import COMMAND, PROJECT
from tests.support.jobs import Raw, parse_results, python


def test_the_hook_takes_every_setting_and_site_key_and_gives_every_result(job):
    job.append("step\n")
    watcher = job.start_idle().watch()
    watcher.ad = {name: Raw(value) for name, (_, value) in SETTINGS.items()}
    watcher.site_file.write_text("".join(f"{key} = {value}\n" for key, value in SITE_KEYS.items()))
    printed = watcher.tick()
    assert [name for name in printed if name in RESULTS] == list(RESULTS) and list(printed)[-1] == "Current"
    assert printed["Problem"] == "WatchdogGpuTimeout cannot be judged: the job has no GPU"


def test_every_rule_keeps_its_code():
    assert {name: rule.code for name, rule in RULES.items()}.items() >= CODES.items()


def test_every_cause_keeps_its_name():
    assert {cause.value for cause in Cause} >= set(CAUSES)


def test_every_metric_keeps_its_name():
    assert set(re.findall(r"# HELP htcondor_watchdog_(\w+)", format_metrics(Tally(now=0), 0, False))) >= set(METRICS)


@pytest.mark.parametrize("knob", KNOBS)
def test_every_knob_is_read_by_its_file(knob):
    text = (PROJECT / f"condor_config.d/99-watchdog-{KNOBS[knob][0]}.conf").read_text()
    assert re.search(rf"\$\w*\({knob}[:)]", text)


def test_every_setting_is_a_submit_command():
    text = (PROJECT / "condor_config.d/99-watchdog-access.conf").read_text()
    assert SETTINGS.keys() <= set(re.findall(r"^  (Watchdog\w*) = ", text, re.M))


def test_run_takes_every_setting_as_a_flag(tmp_path):
    pairs = [[flag] if value == "true" else [flag, value.strip('"')] for flag, value in SETTINGS.values() if flag]
    flags = [word for pair in pairs for word in pair]
    assert subprocess.run([COMMAND, "run", *flags, "--", "sh", "-c", "exit 7"], cwd=tmp_path).returncode == 7


@pytest.mark.parametrize("call", CALLS)
def test_commands_take_their_flags(call):
    _, unknown = build_parser().parse_known_args(call.split())
    assert unknown == []


@pytest.mark.parametrize("flag", ["--version", "-version"])
def test_entry_point_of_the_command(flag):
    done = subprocess.run(python("from condor_watchdog.cli.main import main; main()", flag), capture_output=True)
    assert done.returncode == 0 and done.stdout.startswith(b"condor_watchdog 1.")


def test_entry_point_of_the_hook(job):
    watcher = job.start_idle().watch()
    command = python("from condor_watchdog.hook import main; raise SystemExit(main())")
    done = subprocess.run(command, input=watcher.stdin(), env=watcher.environment, capture_output=True)
    assert done.returncode == 0 and parse_results(done.stdout)["State"] == "ok"
