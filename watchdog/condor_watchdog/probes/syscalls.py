"""The calls that the job's threads wait in, read passively from /proc."""

from __future__ import annotations

from ..activity import has_run
from ..records import Record
from ..samples import CallNews, JobSample, Thread
from ..text import clean
from .helper import NoAnswer, ask_helper, keep_alive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..folder import StateFolder
    from ..linux.proc import Proc
    from ..patterns import Pattern


class Account(Record):
    """What the job waits for."""

    line: str = ""  # strace-style; empty where no thread waits
    sentence: str = ""
    tree: list[str] = []
    failure: str = ""


def matching_calls(proc: Proc, folder: StateFolder, before: JobSample, after: JobSample, pattern: Pattern) -> CallNews:
    """Among the threads that have not run from one sample to the other."""
    earlier = {thread.tid: thread for thread in before.threads}
    still = [each for each in after.threads if each.state != "Z" and not has_run(earlier.get(each.tid), each)]
    try:
        return ask_helper(folder, "calls", CallNews, lambda: _match(proc, still, pattern)) if still else CallNews()
    except NoAnswer as why:
        return CallNews(unseen=f"the threads' calls went unseen: {why}")


def _match(proc: Proc, threads: list[Thread], pattern: Pattern) -> CallNews:
    from ..explain.waits import WaitReader

    news, reader = CallNews(), WaitReader(proc)
    for thread in threads:
        keep_alive()
        wait = reader.read(thread)
        if wait and pattern.matches(clean(wait.call.line).encode()):
            news.lines[str(thread.tid)] = wait.call.line
        elif wait and wait.denied:
            news.unseen = f"the kernel denies /proc/{thread.pid}/syscall"
    return news


def account_for_wait(
    proc: Proc, folder: StateFolder, sample: JobSample, woken: list[int], in_full: bool, thread: int = 0
) -> Account:
    """`woken` are the threads that ran lately. Only a verdict is worth the sentence and the tree, `in_full`."""

    def work() -> Account:
        from ..explain.account import give_account

        return give_account(proc, sample, set(woken), in_full, thread)

    try:
        return ask_helper(folder, "calls", Account, work)
    except NoAnswer as why:
        return Account(failure=f"The job's system calls went unseen: {why}")
