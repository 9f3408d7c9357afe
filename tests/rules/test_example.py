"""The worked example of docs/internals/writing-a-rule.md, added to a copy of the package as that page says."""

import re
import shutil
import subprocess

from tests.support import COMMAND, PROJECT


def test_a_rule_is_one_file_and_one_line(job):
    [source] = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/internals/writing-a-rule.md").read_text(), re.S)
    rules = shutil.copytree(PROJECT / "watchdog", job.folder / "source") / "condor_watchdog/rules"
    (rules / "crowd.py").write_text(source)
    listing = (rules / "__init__.py").read_text()
    (rules / "__init__.py").write_text(
        listing.replace("import cpu,", "import cpu, crowd,").replace("gpu.Gpu(),", "gpu.Gpu(), crowd.Crowd(),")
    )
    environment = {"PYTHONPATH": str(job.folder / "source")}

    watcher = job.start("sleep 600 & sleep 600 & wait").watch(CrowdTimeout=0.5, CrowdAbove=2)
    watcher.environment |= environment
    watcher.until_state("stuck")
    assert (watcher["Rule"], watcher["Code"]) == ("crowd", 7099) and watcher["Reason"].startswith("3 processes for")

    (job.folder / "job.sub").write_text("executable = job\nWatchdogCrowdTimeout = 1h\nqueue\n")
    for words, expected in (("check job.sub", "more than 1000 processes for 1h"), ("run --help", "--crowd-above")):
        done = subprocess.run(
            [COMMAND, *words.split()], cwd=job.folder, env=environment, capture_output=True, text=True
        )
        assert expected in done.stdout
