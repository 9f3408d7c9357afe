import pytest

from tests.support import PROJECT

NODE = '+WatchdogStallTimeout = "$(limit:1h)"\n+WatchdogAction = "hold"\n'
FILES = {"node.sub": NODE + "queue\n", "deep/only.sub": "include : part\nqueue\n", "deep/part": NODE}


@pytest.mark.parametrize(
    ("dag", "files", "node"),
    [
        ('JOB A node.sub\nVARS A limit="7m" other="a \\"b\\""', {}, "A"),
        ('# c\nvars A \\\n limit = "7m"\n\njob\tA  node.sub DONE\nRETRY A 2\nJOB B none.sub NOOP', {}, "A"),
        ('FINAL A only.sub DIR deep\nVARS ALL_NODES limit="7m"', {}, "A"),
        ('JOB A node.sub\nVARS A APPEND +WatchdogStallTimeout="420"', {}, "A"),
        ('JOB A own.sub\nVARS A limit="1m"', {"own.sub": f"limit = 7m\n{NODE}queue"}, "A"),
        ('JOB A own.sub\nVARS A APPEND limit="7m"', {"own.sub": f"limit = 1m\n{NODE}queue"}, "A"),
        ('JOB n7m node.sub\nVARS n7m limit="$SUBSTR(JOB,1)"', {}, "n7m"),
        (f'JOB A {{\n{NODE}}}\nVARS A limit="7m"', {}, "A"),
        (f'JOB A @=end\n{NODE}queue\n@end\nVARS A limit="7m"', {}, "A"),
        (f'SUBMIT-DESCRIPTION d {{\n{NODE}}}\nJOB A d\nVARS A limit="7m"', {}, "A"),
        ('INCLUDE more\nVARS A limit="7m"', {"more": "JOB A node.sub"}, "A"),
        ("SPLICE S in.dag DIR deep", {"deep/in.dag": 'JOB A only.sub\nVARS A limit="7m"'}, "S+A"),
        ("SUBDAG EXTERNAL S in.dag", {"in.dag": 'JOB A node.sub\nVARS A limit="7m"'}, "S+A"),
    ],
)
def test_a_node_gets_its_variables(check, dag, files, node):
    status, output = check(dag, name="my.dag", files=FILES | files)
    assert status == 0 and output.startswith(f"In node {node}:\n") and "output for 7m\n" in output, output


def test_nodes_of_one_kind_are_told_together(check):
    limits = ["1h", "01:30", "60m", "01:30"]
    dag = "".join(f'JOB n{at} node.sub\r\nVARS n{at} limit="{limit}"\r\n' for at, limit in enumerate(limits))
    status, output = check(dag.encode("utf-8-sig"), name="no suffix", files=FILES)
    assert status == 1 and output.count("error: nodes n1 and n3: ") == 1 and "In nodes n0 and n2:" in output


@pytest.mark.parametrize(
    ("dag", "status", "message"),
    [
        ("JOB A none.sub", 1, "error: node A: none.sub: No such file"),
        ("JOB A none.sub\nSCRIPT PRE A make", 0, "warning: node A is not checked"),
        ("JOB A {\nqueue item from none.txt\n}", 1, "the queue statement cannot be read"),
        ("JOB A {\nqueue item from none.txt\n}\nSCRIPT PRE A make", 0, "warning: node A: line 2 cannot be queued"),
        ("JOB A {\n+WatchdogTimeout = 0\nqueue item from none.txt\n}\nSCRIPT PRE A make", 1, "more than 0"),
        ("SUBDAG EXTERNAL S none.dag", 0, "warning: the sub-DAG S is not checked"),
        ("SPLICE S none.dag", 1, "none.dag: No such file"),
        ("INCLUDE my.dag", 1, "includes itself"),
        ("JOB A node.sub\nVARS A limit=7m", 1, "my.dag line 2: write VARS"),
        ("JOB A node.sub\nJOBS B node.sub", 0, "my.dag line 2 is not understood"),
        ("\nJOB A {\na = 1\nwhat is this\n}", 1, "my.dag line 4: HTCondor cannot read this"),
        ("JOB A {\na = 1", 1, "no closing }"),
        ("", 1, "has no node"),
    ],
)
def test_findings(check, dag, status, message):
    found, output = check(dag, name="my.dag", files=FILES)
    assert found == status and message in output, output


def test_files_beside_the_dag_are_found(check):
    assert check("JOB A only.sub", name="deep/my.dag", files=FILES)[0] == 0


@pytest.mark.parametrize("path", sorted((PROJECT / "examples").rglob("*.dag")), ids=lambda path: path.name)
def test_examples_are_clean(check, path):
    files = {each.relative_to(PROJECT / "examples"): each.read_bytes() for each in path.parents[1].rglob("*.sub")}
    status, output = check(path.read_bytes(), name=f"dag/{path.name}", files=files)
    assert status == 0 and "warning" not in output and "stuck when" in output


@pytest.mark.parametrize(("version", "status"), [("23.10.29", 1), ("24.0.23", 1), ("24.1.1", 1), ("24.2.1", 0)])
def test_a_node_takes_plain_settings_only_from_24_2_on(check, tmp_path, version, status):
    (tmp_path / "condor_version").write_text(f"#!/bin/sh\necho '$CondorVersion: {version} $'\n")
    (tmp_path / "condor_version").chmod(0o755)
    files = {"plain.sub": "WatchdogTimeout = 1h\nWatchdogAction = hold\nqueue\n"}
    found, output = check("JOB A plain.sub", name="my.dag", files=files)
    assert (found, '+WatchdogTimeout = "1h"' in output) == (status, bool(status)), output
