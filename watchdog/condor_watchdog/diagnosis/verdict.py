"""What a diagnosis comes to."""

from dataclasses import dataclass, field


@dataclass(eq=False, repr=False)
class Verdict:
    """Why the job is stuck. It stays as it is while its rule keeps firing."""

    rule: str
    code: int
    reason: str
    evidence: str = ""
    where: str = ""
    problem: str = ""  # why its stacks are missing, or its post-mortem did not go out
    cause: str = ""  # empty in the verdict of an earlier release
    mounts: list[str] = field(default_factory=list)  # the devices of those that the job waits for
    waits_for: str = ""  # a peer, a mount or a locked file
