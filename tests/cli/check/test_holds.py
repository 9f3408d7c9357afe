"""The lines that `check` advises are put into the file, and then evaluated as HTCondor would."""

import classad2
import pytest

WATCHED = 'executable = job\noutput = out\n+WatchdogStallTimeout = "1h"\n'
OURS = "periodic_hold = ChirpWatchdogStuck\nperiodic_hold_reason = ChirpWatchdogReason\n"
OWN = 'periodic_hold = MemoryUsage > 100\nperiodic_hold_reason = "too big"\nperiodic_hold_subcode = 42\n'
STUCK = {"ChirpWatchdogStuck": True, "ChirpWatchdogReason": "it hangs", "ChirpWatchdogCode": 7005}


def correction(output):
    return "".join(line.strip() + "\n" for line in output.splitlines() if line.startswith("    "))


def evaluate(lines, **attributes):
    ad = classad2.parseOne(lines, classad2.ParserType.Old)
    names = list(ad.keys())
    ad.update(attributes)
    return [ad.eval(name) for name in names]


@pytest.mark.parametrize(
    "lines",
    [
        OWN + OURS,
        OURS + OWN,
        "include : own.inc\n" + OURS,
        OURS + "include : own.inc\n",
        f"if true\n{OWN}endif\n" + OURS.upper().replace("CHIRPWATCHDOG", "ChirpWatchdog"),
        OWN.replace("periodic_hold =", "+PeriodicHold =") + OURS,
    ],
)
def test_two_holds_are_joined_with_the_right_reason_for_each(check, lines):
    status, output = check(f"{WATCHED}{lines}queue\n", files={"own.inc": OWN})
    assert status == 0 and "a second periodic_hold silently replaces" in output
    joined = correction(output)
    assert evaluate(joined, MemoryUsage=1, **STUCK) == [True, "it hangs", 7005]
    assert evaluate(joined, **STUCK) == [True, "it hangs", 7005]
    assert evaluate(joined, MemoryUsage=200) == [True, "too big", 42]
    assert evaluate(joined, MemoryUsage=1)[0] is False
    assert "warning" not in check(f"{WATCHED}{joined}queue\n")[1]


def test_the_advice_to_hold_keeps_the_files_own_hold(check):
    assert correction(check(f"{WATCHED}{OWN}queue\n")[1]) == correction(check(f"{WATCHED}{OWN}{OURS}queue\n")[1]) != ""


@pytest.mark.parametrize(
    "lines",
    [
        OURS + OURS,
        "periodic_hold = false\n" + OURS,
        OWN + OURS.replace("Stuck", "Stuck || ($(periodic_hold))"),
        f"if false\n{OWN}else\n{OURS}endif\n",
        f"{OWN}WatchdogAction = hold\nqueue\n{OURS}",
    ],
)
def test_nothing_is_replaced(check, lines):
    assert "warning" not in check(f"{WATCHED}{lines}queue\n")[1]


@pytest.mark.parametrize("hold", [OURS, "WatchdogAction = hold\n"])
@pytest.mark.parametrize("release", ["NumJobStarts < 5", "time() - EnteredCurrentStatus > 600 && HoldReasonCode != 1"])
def test_a_release_of_our_holds_is_named_and_mended(check, hold, release):
    output = check(f"{WATCHED}{hold}periodic_release = {release}\nqueue\n")[1]
    assert "periodic_release would release the watchdog's holds" in output
    held = {"NumJobStarts": 1, "EnteredCurrentStatus": 0, "HoldReasonCode": 3}
    assert evaluate(correction(output), **held, **STUCK, HoldReasonSubCode=7005)[0] is False
    assert evaluate(correction(output), **held, HoldReasonSubCode=0)[0] is True
    assert "warning" not in check(f"{WATCHED}{hold}{correction(output)}queue\n")[1]


@pytest.mark.parametrize("release", ["HoldReasonCode == 34", "HoldReasonCode == 26", 'regexp("memory", HoldReason)'])
def test_a_release_of_other_holds_is_left_alone(check, release):
    assert "warning" not in check(f"{WATCHED}{OURS}periodic_release = {release}\nqueue\n")[1]


HOLD = "WatchdogAction = hold\n"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (OURS, "since a policy of your own needs WatchdogPostMortem = true"),
        (OURS + "WatchdogPostMortem = true", "are copied to the new folder watchdog.CLUSTER.PROC/"),
        ("+Hung = ChirpWatchdogStuck\nperiodic_remove = Hung\nwant_io_proxy = true", "are copied"),
        ("WatchdogAction = retry", "are copied"),
        ("WatchdogAction = remove\nperiodic_release = NumJobStarts < 5", "A stuck job is removed"),
        (HOLD, "read and write all your files on the access point"),
        (HOLD + "checkpoint_exit_code = 85", "lacks unchanged inputs"),
        (HOLD + "should_transfer_files = NO", "its post-mortem goes to"),
        (HOLD + "+WantRemoteUpdates = false", "since it has WantRemoteUpdates = false"),
        (HOLD + "WatchdogPostMortem = false", "since it has WatchdogPostMortem = false"),
        (OURS + "universe = parallel\nmachine_count = 2", "are copied"),
    ],
)
def test_a_note_says_what_a_hold_brings_home(check, lines, said):
    output = check(f"{WATCHED}{lines}\nqueue\n")[1]
    assert said in output and "warning" not in output and "ON_EXIT_OR_EVICT" not in output


def test_a_hold_with_transfer_at_eviction_gets_a_warning(check):
    output = check(f"{WATCHED}{HOLD}when_to_transfer_output = ON_EXIT_OR_EVICT\nqueue\n")[1]
    assert "warning: with ON_EXIT_OR_EVICT" in output
