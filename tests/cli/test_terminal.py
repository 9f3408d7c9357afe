import os
import re
import sys

from condor_watchdog.cli.terminal import show_table

ROWS = [(["12.0", "待" * 40 + "\x1b[2J"], "red"), (["7.10", "[red]:smile:"], "")]


def test_table_fits_a_terminal_and_has_colour_there(monkeypatch):
    reader, terminal = os.openpty()
    with open(terminal, "w", encoding="utf-8") as stdout, open(reader, encoding="utf-8") as screen:
        monkeypatch.setattr(os, "environ", {"COLUMNS": "20", "TERM": "xterm"})
        monkeypatch.setattr(sys, "stdout", stdout)
        show_table(["JOB", "DETAIL"], ROWS)
        lines = [screen.readline() for _ in range(3)]
        monkeypatch.undo()
    assert "\x1b[1m" in lines[0] and "\x1b[31m" in lines[1] and "\x1b" not in lines[2]
    plain = [re.sub(r"\x1b\[\d+m", "", line).split() for line in lines]
    assert plain == [["JOB", "DETAIL"], ["12.0", "待待待待待待", "…"], ["7.10", "[red]:smile:"]]


def test_a_pipe_gets_whole_lines_and_no_control_code(capsys):
    show_table(["JOB", "DETAIL"], ROWS)
    assert capsys.readouterr().out == f"JOB   DETAIL\n12.0  {'待' * 40}[2J\n7.10  [red]:smile:\n"
