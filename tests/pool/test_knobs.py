"""Every knob that our config files read, as admins may type it, through HTCondor's own tool as each daemon."""

import re

import classad2
import pytest

from tests.pool.pool import Pool
from tests.released.names import KNOBS
from tests.support import PROJECT

pytestmark = pytest.mark.pool
SITE_FILES = ("watchdog.conf", "watchdog-by-group.conf")  # these are not HTCondor's
SHIPPED = "".join(path.read_text() for path in sorted(PROJECT.glob("condor_config.d/*")))
EXAMPLES = "".join(path.read_text() for path in sorted(PROJECT.glob("examples/*.conf")) if path.name not in SITE_FILES)
DAEMONS = "MASTER STARTD STARTER SCHEDD SHADOW COLLECTOR NEGOTIATOR"
TYPED = (None, "", "1m", "ture", "true # for now", "86,400", '"', ")")
POLICY = (
    "START",
    "PREEMPT",
    "WANT_SUSPEND",
    "MAXJOBRETIREMENTTIME",
    "WANT_HOLD",
    "WANT_HOLD_SUBCODE",
    "WANT_HOLD_REASON",
)
OF_THE_SCHEDD = ("SYSTEM_PERIODIC_HOLD_Watchdog", "SYSTEM_PERIODIC_RELEASE_Watchdog")
CLOSED = "WATCHDOG_HOOK_IS_CLOSED"


def knobs_read():
    """Without those of ours that only pass a value on within a file."""
    text = re.sub(r"(?m)^ *#.*", "", SHIPPED + EXAMPLES)
    names = set(re.findall(r"(?:\$\w*\(|\bdefined )(\w+)", text))
    return sorted(names - set(re.findall(r"(?m)^ *(WATCHDOG_\w+) =", text)) | {CLOSED})


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=(), stock=True) as pool:
        yield pool


def configuration(values):
    """Our files with these knobs. Every branch is open to this HTCondor, and a knob of None is unset."""
    text = EXAMPLES + SHIPPED.replace("version >= 24.9", "version >= 23.9")
    earlier = ""
    for name, value in values.items():
        line = "" if value is None else f"{name} = {value}"
        text, is_ours = re.subn(rf"(?m)^{name} = (?!\$\({name}\)).*", lambda _: line, text)
        earlier += "" if is_ours else line + "\n"
    return earlier + text


def expand(pool, text, daemons="STARTD"):
    """Every knob as the first of the daemons has it. The tool of HTCondor 25 prints an error, and still exits 0."""
    pool.write("/tmp/config", text)
    each = "CONDOR_CONFIG=/tmp/config condor_config_val -subsystem $daemon -dump -expand"
    answer = pool.root(f"set -e; for daemon in {daemons}; do {each}; done", check=False)
    assert (answer.returncode, answer.stderr) == (0, "")
    return {name.upper(): value.strip() for name, value in reversed(re.findall(r"(?m)^(\w+) = ?(.*)", answer.stdout))}


def parsed(text):
    """The library stops at what it does not understand, unless a bracket is open."""
    return classad2.parseOne(f"Value = ({text})\n", classad2.ParserType.Old)


def test_the_knobs_are_found():
    assert set(knobs_read()) >= {*KNOBS, *POLICY, "STARTER_UPDATE_INTERVAL", "STARTER_JOB_HOOK_KEYWORD"}


@pytest.mark.parametrize("knob", knobs_read())
def test_no_value_ends_a_daemon(pool, knob):
    switched_on = {name: value for name, (_, value) in KNOBS.items() if name != "WATCHDOG_INTERVAL"}
    switched_on |= {CLOSED: "true", "WATCHDOG_MONITOR_GPUS": "true"}
    if "HOOK" in knob:
        switched_on["WATCHDOG_ALWAYS_SWEEP"] = "false"
    for typed in TYPED:
        knobs = expand(pool, configuration(switched_on | {knob: typed}), DAEMONS)
        # A site's own policy that is mistyped ends the startd without us too.
        for name in {*POLICY, *OF_THE_SCHEDD} - ({knob} if typed else set()):
            assert "Value" in parsed(knobs.get(name.upper()) or "true"), (typed, name)
        listed = knobs["DAEMON_LIST"].split()[knob == "DAEMON_LIST" and len((typed or "").split()) :]
        assert all(knobs.get(name) for name in listed), (typed, listed)  # the master needs a path for each
        assert 1 <= int(knobs["STARTD_CRON_WATCHDOG_NODE_PERIOD"]) <= 60


@pytest.mark.parametrize(
    ("interval", "update", "period"),
    [
        (None, None, 60),
        ("", "", 60),
        (None, "20", 20),
        (None, "3600", 60),
        (None, "5m", 60),
        ("30", "5m", 30),
        ("2 * $(MINUTE)", None, 120),
        ("0.5", None, 1),
        *((typed, None, 60) for typed in ("1m", '"1m"', "soon", "0", "-5", "1e12", "1,5", "30 # seconds", "30s")),
    ],
)
def test_the_nodes_check_has_its_period(pool, interval, update, period):
    values = {"MINUTE": "60", "WATCHDOG_INTERVAL": interval, "STARTER_UPDATE_INTERVAL": update}
    assert expand(pool, configuration(values))["STARTD_CRON_WATCHDOG_NODE_PERIOD"] == str(period)


@pytest.mark.parametrize(
    ("typed", "meaning"),
    [
        *((word, True) for word in ("true", "TRUE", "yes", "T", "1", '"true"')),
        *((word, False) for word in ("false", "No", "f", "0", '"false"')),
        *((word, None) for word in (None, "", "ture", "true # for now")),
    ],
)
def test_a_switch_is_as_typed_or_else_has_its_default(pool, typed, meaning):
    names = [f"WATCHDOG_{name}" for name in ("ALWAYS_SWEEP", "CLOSE_WHEN_SICK", "DEFAULT_POST_MORTEM", "MONITOR_GPUS")]
    knobs = expand(pool, configuration(dict.fromkeys(names, typed) | {CLOSED: "true"}))
    assert ("WATCHDOG" in knobs["DAEMON_LIST"]) == ("WatchdogHealthy" in knobs["START"]) == bool(meaning)
    assert ("WatchdogDefaultPostMortem" in knobs["JOB_TRANSFORM_NAMES"]) == bool(meaning)
    assert ("GPUs_MONITOR" in knobs["STARTD_CRON_JOBLIST"]) == (meaning is not False)


@pytest.mark.parametrize(
    ("typed", "action"),
    [
        (None, "report"),
        ("Hold", "hold"),
        ('"retry"', "retry"),
        ("remove", "remove"),
        ("hlod", "report"),
        ("hold, retry", "report"),
    ],
)
def test_a_mistyped_default_action_leaves_jobs_their_own(pool, typed, action):
    knobs = expand(pool, configuration({"WATCHDOG_DEFAULT_ACTION": typed}), "SCHEDD")
    assert knobs["WATCHDOG_ACTION"].endswith(f' : "{action}"))')
    assert ("WatchdogDefaultAction" in knobs["JOB_TRANSFORM_NAMES"].split()) == (action != "report")


@pytest.mark.parametrize(
    ("typed", "holds"), [("60", True), ("2 * 60", True), ("24 * 3600", False), ("false", False), ("1d", False)]
)
def test_the_startd_holds_only_after_a_time_that_it_can_read(pool, typed, holds):
    knobs = expand(pool, configuration({"WATCHDOG_HOLD_STUCK_AFTER": typed}))
    ad = parsed(re.sub(r"\b(MY|TARGET)\.", "", knobs["WANT_HOLD"]))
    ad.update({"ChirpWatchdogStuck": True, "ChirpWatchdogStuckSince": classad2.ExprTree("time() - 600")})
    if "Value" in (advertised := parsed(knobs["WATCHDOGHOLDSTUCKAFTER"])):
        ad["WatchdogHoldStuckAfter"] = advertised.lookup("Value")
    assert ad.eval("Value") is holds
