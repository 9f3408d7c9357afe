import os
import pwd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog.settings.paths import Unset, expand_braces, expand_variables, paths, words_of
from tests.support.jobs import Raw
from tests.support.mounts import Namespace


def meant(value):
    return [each for name in paths(value) for word in words_of(name) for each in expand_braces(word)]


@pytest.mark.parametrize(
    "typed",
    [
        *["a.dat,b.dat", " a.dat , b.dat, ", "a.dat b.dat", "a.dat\tb.dat", "a.dat; b.dat", "{a,b}.dat", "{a, b}.dat"],
        *['"a.dat", "b.dat"', '"a.dat" "b.dat"', "'a.dat','b.dat'", '"a.dat", b.dat', 'a.dat "b.dat"', '"a".dat b.dat'],
        *['{"a.dat", "b.dat"}', '{ "a.dat","b.dat" }', "{a.dat, b.dat}", "{a.dat b.dat}", '{"a.dat"},{"b.dat"}'],
        *["['a.dat', 'b.dat']", "(a.dat, b.dat)", "\u201ca.dat\u201d, \u201cb.dat\u201d", '\\"a.dat\\", \\"b.dat\\"'],
        *['a.dat", "b.dat', 'a.dat","b.dat', 'a.dat" "b.dat'],  # what condor_submit makes of quoted names
        ["a.dat", "b.dat"],
        ["{a,b}.dat"],
    ],
)
def test_two_names(typed):
    assert meant(typed) == ["a.dat", "b.dat"]


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ('"my run.log", b', ["my run.log", "b"]),
        ('my run.log", "a, b', ["my run.log", "a, b"]),
        (r"my\ run.log b", ["my run.log", "b"]),
        (["my run.log", "a,b"], ["my run.log", "a,b"]),
        ("{o.{a,b}, c}", ["o.a", "o.b", "c"]),
        ("{a,b{1,2}}/x", ["a/x", "b1/x", "b2/x"]),
        ("o.{08..10}", ["o.08", "o.09", "o.10"]),
        ("{${A},b}/log{,.1}", ["${A}/log", "${A}/log.1", "b/log", "b/log.1"]),
    ],
)
def test_names(typed, names):
    assert meant(typed) == names


@pytest.mark.parametrize(
    "name",
    ["my run.log", "bob's.log", "rock 'n roll", "bob\u2019s", "a{1", "run{1}", "{x}", "[ab]", "$x", '5"disk', "a (1)"],
)
def test_a_name_is_first_taken_as_it_stands(name):
    assert paths(f"{name}, {name}2") == [name, name + "2"]


@pytest.mark.parametrize(
    "typed", ['"a.dat', 'a.dat"', "'a.dat", 'a, "b', '"a, "b', '"a", b"', '{"a", "b"', '"a", "b"}', "{a, b", '""']
)
def test_broken_quoting(typed):
    with pytest.raises(ValueError, match="without its partner"):
        paths(typed)


@pytest.mark.parametrize("typed", ["", " , ", "{}", [], [1], 3, "a\0", "{1..2000}", "{a,b}" * 50 + "x"])
def test_no_names_or_too_many(typed):
    with pytest.raises(ValueError):
        paths(typed)


@given(st.text("ab ,\"'{}[]$~\\/.;", max_size=30))
def test_any_text_gives_names_or_is_refused(typed):
    try:
        names = paths(typed)
    except ValueError:
        return
    assert names and all(name.strip() for name in names)


def test_variables():
    values = {"A": "x y", "E": "", "~": "/home/$A"}
    assert expand_variables("~/$A/${A}1/${B:-b}/$1$/~", values) == "/home/$A/x y/x y1/b/$1$/~"
    assert expand_variables("~lock", values) == "~lock"
    for word in ("$B/out", "$E/out"):
        with pytest.raises(Unset):
            expand_variables(word, values)


def notices(watcher, change):
    watcher.until_state("stuck")
    change()
    return watcher.next_tick().get("State") == "ok"


def start(job, *variables, through=()):
    return job.start(["env", *variables, "sleep", "600"], through).settle("sleep")


@pytest.mark.parametrize(
    "typed",
    ["o.a o.b", "o.{a,b}", "~/o.b", "$_CONDOR_SCRATCH_DIR/o.b", "${NAME}.*", Raw('"o.a" "o.b"'), Raw('{"~/o.{a,b}"}')],
)
def test_the_file_is_found_and_fires_until_it_appears(job, typed):
    watcher = start(job, f"HOME={job.sandbox}", "NAME=o").watch(Files=typed, FileTimeout=0.2)
    watcher.environment |= {"HOME": "/", "NAME": "daemon"}
    assert notices(watcher, lambda: job.append("x", "o.b")) and watcher["Problem"] is None


def test_logs_named_in_the_site_file(job):
    watcher = start(job, "NAME=b").watch(ErrorPattern="FATAL")
    watcher.site_file.write_text('WatchdogLogFiles = "a.log", "$NAME.log"  # both\n')
    watcher.tick()
    job.append("FATAL\n", "b.log")
    assert watcher.until_state("stuck")["LogMatch"] == "FATAL"


@pytest.mark.parametrize(
    ("name", "other"), [("my run.log", "run.log"), ("$NAME.log", "o.log"), ("~/o", "o"), ("{o}", "o"), ("$UNSET", "o")]
)
def test_a_file_of_that_very_name_wins(job, name, other):
    (job.sandbox / "~").mkdir()
    job.append("x", name)
    watcher = start(job, f"HOME={job.sandbox}", "NAME=o").watch(Files=name, FileTimeout=0.2)
    assert not notices(watcher, lambda: job.append("x", other))
    assert notices(watcher, lambda: job.append("x", name))


def test_a_folder_of_that_very_name_wins(job):
    (job.sandbox / "run").mkdir()
    (job.sandbox / "run 2").mkdir()
    assert not notices(start(job).watch(Files="run 2/out", FileTimeout=0.2), lambda: job.append("x", "run/out"))


def test_a_log_that_is_yet_to_come_is_not_taken_for_two(job):
    watcher = start(job).watch(LogFiles="my run.log", ErrorPattern="FATAL")
    watcher.tick()
    job.append("FATAL in another file\n", "run.log")
    assert "stuck" not in watcher.states_for(0) and "one name or several" in watcher["Problem"]
    job.append("FATAL\n", "my run.log")
    assert watcher.until_state("stuck")["LogMatch"] == "FATAL"


def test_a_variable_that_only_the_hook_has_is_unset(job):
    watcher = start(job).watch(Files="$OUT/a.dat", FileTimeout=0.1)
    watcher.environment["OUT"] = str(job.sandbox)
    assert watcher.states_for(0) == {"unknown"} and "$OUT/a.dat: OUT is not set" in watcher["Problem"]


def test_what_a_script_exports(job):
    job.start("export NAME=o; sleep 600; true").settle("sleep")
    assert notices(job.watch(Files="$NAME", FileTimeout=0.2), lambda: job.append("x", "o"))


def test_more_names_than_fit_one(job):
    watcher = start(job).watch(Files=" ".join(f"part{number}.dat" for number in range(100)), FileTimeout=0.2)
    assert notices(watcher, lambda: job.append("x", "part99.dat"))


def test_without_home_the_user_database_tells(job):
    relative = os.path.relpath(job.sandbox / "o", os.path.realpath(pwd.getpwuid(os.getuid()).pw_dir))
    assert notices(start(job).watch(Files=f"~/{relative}", FileTimeout=0.2), lambda: job.append("x", "o"))


def test_values_outlast_the_job(job):
    job.append("x", "o")
    watcher = start(job, "NAME=o").watch(Files="$NAME", FileTimeout=100)
    watcher.tick()
    job.kill()
    job.ad["JobState"] = "Exited"
    watcher.tick()
    assert watcher["FileMtime"] and watcher["Problem"] is None


def test_under_docker_the_ad_tells(job):
    start(job, "NAME=client").ad |= {"WantDocker": True, "Environment": "A=1 NAME=bob''''s' 'o"}
    watcher = job.watch(Files="$_CONDOR_SCRATCH_DIR/$NAME", FileTimeout=0.2)
    assert notices(watcher, lambda: job.append("x", "bob's o"))


def test_a_container_has_its_own_name_for_the_scratch_folder(job):
    inside = job.folder / "srv"
    inside.mkdir()
    namespace = Namespace()
    try:
        namespace.run(f"mount --bind {job.sandbox} {inside} && mount -t tmpfs hidden {job.sandbox}")
        start(job, f"_CONDOR_SCRATCH_DIR={inside}", through=namespace.enter(inside))
        watcher = job.watch(Files="$_CONDOR_SCRATCH_DIR/o", FileTimeout=0.2)
        assert notices(watcher, lambda: job.append("x", "o"))
    finally:
        namespace.close()


@given(st.text("ab09._-+/*?, \t", max_size=12))
def test_plain_names_mean_the_same_beside_one_that_is_not(typed):
    """Plain names alone take a short cut."""
    assert meant(typed + ",z") == [*meant(typed + ",y z")[:-2], "z"]
