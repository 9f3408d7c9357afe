import pytest

from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.site import parse_site, read_site
from condor_watchdog.rules.error import PATTERN
from condor_watchdog.tick.options import read_options

CLEAN = '# defaults\nWatchdogErrorPattern = "#é \\"x\\" //"\nAllowProbe = true\nNextHook = "/opt/site hook"\n'


def essence(data):
    site = parse_site(data, "site", Ad())
    pattern = read_options(Ad(), site)[PATTERN].source
    return pattern, site.allow_probe, site.allow_trace, site.next_hook, site.mistakes


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "  \t\n\n", " # why\n", ";\n")),
        CLEAN.rstrip().replace(" = ", "=").replace("AllowProbe=true", "  allowprobe\t= TRUE").encode(),
        f"[\n{CLEAN}]\n".encode(),
    ],
)
def test_however_it_was_saved(data):
    assert essence(data) == ('#é "x" //', True, True, "/opt/site hook", [])


@pytest.mark.parametrize("line", ["what is this", "Colour = 3", "= 3", "NextHook = /no/quotes", 'AllowProbe = "yes"'])
def test_mistake_is_named_with_its_line_and_costs_no_other(line):
    site = parse_site(f"# top\n{line}\nAllowTrace = false\n".encode(), "site", Ad())
    assert len(site.mistakes) == 1 and site.mistakes[0].startswith("site line 2: ")
    assert (site.allow_trace, site.allow_probe, site.next_hook) == (False, False, "")


def test_what_cannot_be_read_allows_no_tracing(tmp_path):
    assert read_site(str(tmp_path / "absent"), Ad()).allow_trace
    assert not read_site(str(tmp_path), Ad()).allow_trace
    assert not parse_site(b"AllowTrace = flase", "site", Ad()).allow_trace


@pytest.mark.parametrize(
    "text",
    [
        "+AllowStacks = false",
        "MY.AllowStacks = false",
        '[ WatchdogTimeout = "1h"; AllowStacks = false ]',
        "[AllowStacks=false;]",
    ],
)
def test_prohibition_as_in_a_submit_file_or_on_one_line_is_no_mistake(text):
    site = parse_site(text.encode(), "site", Ad())
    assert (site.allow_stacks, site.allow_trace, site.mistakes) == (False, True, [])


def test_brackets_inside_a_value_are_kept():
    site = parse_site(b"[ WatchdogTimeout = [a = {60, 90}[1]; b = a].b; AllowProbe = true ]", "site", Ad())
    assert (Ad().evaluate(site.entries.text("WatchdogTimeout")), site.allow_probe) == (90, True)


@pytest.mark.parametrize(
    "line",
    [
        b"AllowStack = false", b"AlowTrace = false", b"Allow_Stacks = false", b"Allow Stacks = false", b"Tracing = no",
        b"WatchdogAllowStacks = false", b"AllowStacks: false", b"AllowStacks false", b"Xllow = false",
        b'WatchdogTimeout = "1h" AllowStacks = false', b"AllowStacks = false\0", b"AllowStacks = false\n\0\0",
        b"AllowStacks\xe2\x80\x8b = false", b"/* none */ AllowStacks = false",
    ],
)  # fmt: skip
def test_mistake_that_may_concern_an_allow_key_forbids(line):
    site = parse_site(b"AllowProbe = true\n" + line, "site", Ad())
    assert site.mistakes and (site.allow_stacks, site.allow_trace, site.allow_probe) == (False, False, False)


@pytest.mark.parametrize("line", ["Colour = 3", "NextHook = /no/quotes", "WatchdogTimeout = soon"])
def test_mistake_about_something_else_forbids_nothing(line):
    site = parse_site(line.encode(), "site", Ad())
    assert site.allow_stacks and site.allow_trace


def test_link_to_nothing_forbids(tmp_path):
    (tmp_path / "site").symlink_to("gone")
    assert not read_site(str(tmp_path / "site"), Ad()).allow_stacks
