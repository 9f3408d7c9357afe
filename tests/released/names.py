"""What releases 1.0 to 1.3 offer. The lists are literal on purpose: later releases only add to them."""

SETTINGS = {
    "Watchdog": ("", "true"),
    "WatchdogStallTimeout": ("--stall-timeout", '"1h"'),
    "WatchdogFiles": ("--files", '"out.dat"'),
    "WatchdogFileTimeout": ("--file-timeout", '"1h"'),
    "WatchdogCpuTimeout": ("--cpu-timeout", '"1h"'),
    "WatchdogCpuBelow": ("--cpu-below", "0.1"),
    "WatchdogErrorPattern": ("--error-pattern", '"FATAL"'),
    "WatchdogErrorTimeout": ("--error-timeout", '"1h"'),
    "WatchdogSyscallTimeout": ("--syscall-timeout", '"1h"'),
    "WatchdogSyscallPattern": ("--syscall-pattern", '"^read"'),
    "WatchdogProgressPattern": ("--progress-pattern", '"step"'),
    "WatchdogProgressTimeout": ("--progress-timeout", '"1h"'),
    "WatchdogDonePattern": ("--done-pattern", '"bye"'),
    "WatchdogDoneTimeout": ("--done-timeout", '"1h"'),
    "WatchdogLoopTimeout": ("--loop-timeout", '"1h"'),
    "WatchdogLogFiles": ("--log-files", '"_condor_stdout"'),
    "WatchdogIgnorePattern": ("--ignore-pattern", '"noise"'),
    "WatchdogLogLines": ("--log-lines", "3"),
    "WatchdogGrace": ("--grace", '"1m"'),
    "WatchdogStartPattern": ("--start-pattern", '"go"'),
    "WatchdogRequire": ("--require", '"all"'),
    "WatchdogProbe": ("--probe", '"/bin/true"'),
    "WatchdogProbeInterval": ("--probe-interval", '"1h"'),
    "WatchdogAction": ("--action", '"retry"'),
    "WatchdogRetries": ("--retries", "1"),
    "WatchdogTimeout": ("--timeout", '"1h"'),
    "WatchdogIdleTimeout": ("--idle-timeout", '"1h"'),
    "WatchdogSpinTimeout": ("--spin-timeout", '"1h"'),
    "WatchdogGpuTimeout": ("--gpu-timeout", '"1h"'),
    "WatchdogPostMortem": ("--post-mortem", "true"),
    "WatchdogIgnore": ("--ignore", '"memory.log"'),
}  # name: its flag of `run`, and a good value
SITE_KEYS = {"AllowTrace": "true", "AllowProbe": "true", "AllowStacks": "true", "NextHook": '"/bin/true"'}
RESULTS = (
    "Rule", "Code", "Reason", "Cause", "Where", "WaitsFor", "Evidence", "Problem", "FileMtime", "RecentCpu", "LogMatch",
    "Progress", "Syscall", "RecentGpu", "LastWork", "Episodes", "Recoveries", "StuckSince", "LongestQuiet", "Hangs",
    "QuietSince", "DueAt", "State", "Stuck", "Current",
)  # fmt: skip
CAUSES = (
    "dead mount", "stopped", "full disk", "killed worker", "deadlock", "lock", "throttled", "logged error",
    "main ended", "mpi", "garbage collection", "silent peer", "pipe", "input", "polling", "threads", "fork",
    "slow peer",
)  # fmt: skip
MACHINE_ATTRIBUTES = (
    "HasWatchdog", "WatchdogStuckJobs", "WatchdogDeadMounts", "WatchdogHealthy", "WatchdogHoldStuckAfter",
    "WatchdogSiteWatches",
)  # fmt: skip
KNOBS = {
    "WATCHDOG": ("execute", "/opt/sweep"),
    "WATCHDOG_INTERVAL": ("execute", "30"),
    "WATCHDOG_ALWAYS_SWEEP": ("execute", "true"),
    "WATCHDOG_CLOSE_WHEN_SICK": ("execute", "true"),
    "WATCHDOG_HOLD_STUCK_AFTER": ("execute", "86400"),
    "WATCHDOG_MONITOR_GPUS": ("execute", "false"),
    "WATCHDOG_DEFAULT_ACTION": ("access", "hold"),
    "WATCHDOG_DEFAULT_POST_MORTEM": ("access", "true"),
}  # name: the file that reads it, and a good value
CODES = {
    "file": 7001, "cpu": 7002, "error": 7003, "syscall": 7004, "stall": 7005, "progress": 7006, "done": 7007,
    "loop": 7008, "idle": 7009, "spin": 7010, "gpu": 7011,
}  # fmt: skip
CALLS = (
    "run --interval 1s --submit job.sub --kill -- true",
    "run --verbose --record ticks.jsonl -- true",
    "check job.sub",
    "status 12 13.0 --history --json --name ap --pool cm",
    "status -history -json -name ap -pool cm",
    "why 12.0 --name ap --pool cm",
    "why 12 -name ap -pool cm",
    "install --role execute --role access --dry-run",
    "uninstall --dry-run",
    "doctor",
    "check job.sub --log job.out",
    "check workflow.dag",
    "summary --since 7d --constraint true --json --name ap --pool cm",
    "summary -since 7d -constraint true -json -name ap -pool cm",
    "spare 12 13.4 -name ap -pool cm",
    "install --via hook",
    "install --via sweep",
    "why 12 13.0 --stacks",
    "status ada 12 -allusers -constraint true",
    "status -global",
    "status --global",
    "summary -global --since 1d --prometheus",
    "summary --global -prometheus",
)
JSON_KEYS = (
    "job", "rule", "code", "reason", "evidence", "problem", "file_mtime", "recent_cpu", "log_match", "progress",
    "syscall", "state", "stuck", "current", "job_status", "held_by_watchdog", "lacks_hook", "earlier_run",
    "where", "recent_gpu", "episodes", "recoveries", "stuck_since", "longest_quiet", "cannot_publish", "owner",
    "machine", "dag_node", "cause", "hangs", "quiet_since", "due_at", "last_work", "waits_for",
)  # fmt: skip
SUMMARY_KEYS = (
    "since", "oldest_record", "history_cut_short", "watched", "stuck", "recovered", "exited_well", "core_hours_stuck",
    "gpu_hours_stuck", "causes", "places", "owners", "machines", "problems", "ended_well", "timeouts",
    "suggested_timeout", "opted_out", "machines_by_rate", "unanswered_schedds", "waits_for",
)  # fmt: skip
METRICS = (
    "watched_jobs", "opted_out_jobs", "stuck_jobs", "running_stuck_jobs", "recovered_jobs", "exited_well_jobs",
    "stuck_core_seconds", "stuck_gpu_seconds", "unanswered_schedds", "history_cut_short", "stuck_jobs_by_cause",
    "machine_hangs", "machine_watched_jobs", "machine_stands_out",
)  # fmt: skip
