"""The threads that stay in a call that matches the user's pattern, read passively from /proc."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...linux.proc import Proc
from ...settings.patterns import Pattern
from ...settings.setting import Role
from ...text import clean
from ..base import Probe, Scene
from ..helper import NoAnswer, ask_helper, keep_alive
from ..processes.activity import has_run
from ..processes.probe import Processes
from ..processes.samples import Thread, runtime_pids


@dataclass(eq=False, repr=False)
class CallNews:
    """Among the threads that have not run since the last tick."""

    lines: dict[str, str] = field(default_factory=dict)  # by tid
    unseen: str = ""


class Calls(Probe[CallNews, None]):
    subject = "The threads' calls"

    def look(self, scene: Scene, memory: None) -> CallNews:
        pattern, news = scene.options.one_with_role(Role.CALLS), scene.readings.find(Processes)
        if not (pattern and news and news.activity and news.before and news.sample):
            return CallNews()
        earlier = {thread.tid: thread for thread in news.before.threads}
        still = [each for each in news.sample.threads if each.state != "Z" and not has_run(earlier.get(each.tid), each)]
        runtime = runtime_pids(news.sample)
        still = [each for each in still if each.pid not in runtime]
        if not still:
            return CallNews()
        try:
            return ask_helper(scene.folder, "calls", CallNews, lambda: _match(scene.proc, still, pattern))
        except NoAnswer as why:
            return CallNews(unseen=f"the threads' calls went unseen: {why}")


def _match(proc: Proc, threads: list[Thread], pattern: Pattern) -> CallNews:
    from .reader import WaitReader

    news, reader = CallNews(), WaitReader(proc)
    for thread in threads:
        keep_alive()
        wait = reader.read(thread)
        if wait and pattern.matches(clean(wait.call.line).encode()):
            news.lines[str(thread.tid)] = wait.call.line
        elif wait and wait.denied:
            news.unseen = f"the kernel denies /proc/{thread.pid}/syscall"
    return news
