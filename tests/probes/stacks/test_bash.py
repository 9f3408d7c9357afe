"""The line of a bash script, in Debian's bash and in conda-forge's 5.1. Each script marks its line with `# here`."""

import shutil
import sys

import pytest

from tests.pool.layers import layer, run
from tests.support import Unavailable

SCRIPTS = {
    "top": ("true\nsleep   600 >/dev/null 2>&1 # here\necho done", ""),
    "function": ('nap() {\n  true\n  sleep "$1" # here\n}\nnap 600\necho done', " in nap"),
    "loop": ("for name in a b; do\n  true\n  sleep 600 # here\ndone", ""),
    "poll": ("until [ -e flag ]; do sleep 0.2; done # here\necho done", ""),
    "pipeline": ("true\nsleep 600 | sort | uniq -c # here\necho done", ""),
    "subshell": ("(\n  cd /\n  sleep 600 # here\n  echo done\n)\necho done", ""),
    "after cd": ("cd /\nsleep 600 # here\necho done", ""),
    "substitution": ("true\nanswer=$(sleep 600) # here\necho done", ""),
    "continued": ("true # sleep 600\nsleep \\\n  600\necho done", ""),
    "builtin": ("mkfifo pipe\nread -r line <> pipe # here\necho done", ""),
    "twice, at the top": ("n=0\nsleep $n\nn=600\nsleep $n # here\nsleep $n\necho done", ""),
    "twice, in two functions": ("a() {\n  sleep $1\n}\nb() {\n  sleep $1 # here\n}\na 0\nb 600\necho done", " in b"),
}
UNCERTAIN = {
    "twice in a loop": "for n in 0; do\n  sleep $n\n  n=600\n  sleep $n\ndone",
    "twice in a list": "sleep 600 &&\nsleep 600\necho done",
    "eval": "command='sleep 600'\n[ -e flag ] && sleep 600\neval $command\necho done",
    "replaced": "sleep 0.1; sed -i '1i# one more line' job.sh\nsleep 600\necho done",
    "rewritten": "{\nsleep 0.1; printf '\\n\\n\\n\\nsleep 600\\n' > job.sh\nsleep 600\n}",
}


@pytest.fixture(scope="module", params=["system", "5.1"])
def bash(request):
    if request.param == "system":
        return "bash"
    if not shutil.which("micromamba"):
        raise Unavailable("bash 5.1 comes from conda-forge, which needs micromamba")
    create = [
        "micromamba",
        "create",
        "--yes",
        "--override-channels",
        "--channel",
        "conda-forge",
        "bash=5.1",
        "--prefix",
    ]
    return layer("bash", "5.1", lambda tree: run(*create, tree)) / "bin/bash"


def stuck(job, bash, script, **files):
    for name, text in {"job.sh": script, **files}.items():
        (job.sandbox / name).write_text(text + "\n")
    job.ad.update(ClusterId=1, ProcId=0)
    return job.start([bash, "job.sh"]).watch(chirp=True, StallTimeout=0.5, PostMortem=True).until_state("stuck")


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_line_of_the_command_that_it_waits_for(job, bash, name):
    script, function = SCRIPTS[name]
    line = next((number for number, text in enumerate(script.split("\n"), 1) if "# here" in text), 2)
    watcher = stuck(job, bash, script)
    assert watcher["Where"] == f"job.sh:{line}{function}" and f": at {watcher['Where']}, " in watcher["Reason"]


@pytest.mark.parametrize(
    ("library", "where"), [("true\nsleep 600\ntrue", "lib.sh:2"), ("nap() {\n  sleep 600\n}", "lib.sh:2 in nap")]
)
def test_a_sourced_file(job, bash, library, where):
    assert stuck(job, bash, ". ./lib.sh\nnap\nsleep 600\ntrue", **{"lib.sh": library})["Where"] == where


@pytest.mark.parametrize("name", UNCERTAIN)
def test_where_the_line_is_uncertain_the_script_stands_alone(job, bash, name):
    assert stuck(job, bash, UNCERTAIN[name])["Where"] == "job.sh"


def test_a_bash_without_those_symbols(job):
    bash = job.folder / "bash"
    with open(shutil.which("bash"), "rb") as original:
        bash.write_bytes(
            original.read().replace(b"the_printed_command_except_trap", b"the_printed_command_except_trip")
        )
    bash.chmod(0o755)
    assert stuck(job, bash, "sleep 600\ntrue")["Where"] == "job.sh"


def test_a_deeper_frame_wins_and_the_post_mortem_has_both(job):
    watcher = stuck(job, "bash", f"true\n{sys.executable} fit.py\ntrue", **{"fit.py": "import time\ntime.sleep(600)"})
    text = watcher.starter.files["watchdog.1.0.txt"][1].decode()
    assert watcher["Where"] == "fit.py:2 in <module>" and "/job.sh:2\n" in text and "fit.py:2\n" in text
    assert "frames of bash" in text and "execute_command_internal" not in text
