"""File names as people type them."""

from tests.support.jobs import Raw

from .rows import Case, Row, files, progress

_TYPED = [
    '"a.dat", "b.dat"',
    'a.dat", "b.dat',  # what condor_submit makes of that
    '{"a.dat", "b.dat"}',
    Raw('{"a.dat", "~/o"}'),
    "a.dat b.dat",
    "o.{a,b}",
    "~/o",
    "$_CONDOR_SCRATCH_DIR/b.dat",
]
HEALTHY = [
    Row(
        "File names typed with quotes, braces, blanks or variables",
        Case("writes_two_files.sh", {each: files(each) | progress(r"step (\d+)", LogFiles=each) for each in _TYPED}),
    )
]
