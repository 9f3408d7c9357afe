import pytest

from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.site import parse_site, read_site

CLEAN = '# defaults\nWatchdogErrorPattern = "#é \\"x\\" //"\nAllowProbe = true\nNextHook = "/opt/site hook"\n'


def essence(data):
    site = parse_site(data, "site", Ad())
    pattern = Ad().evaluate(site.entries.text("WatchdogErrorPattern"))
    return pattern, site.allow_probe, site.allow_trace, site.next_hook, site.mistakes


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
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
