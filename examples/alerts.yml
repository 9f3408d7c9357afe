# Prometheus alert rules for the file that `condor_watchdog summary --since 1d --prometheus` writes.
groups:
  - name: htcondor-watchdog
    rules:
      - alert: MachineHangsJobs
        expr: htcondor_watchdog_machine_stands_out == 1
        annotations:
          summary: "Far more jobs hang on {{ $labels.machine }} than elsewhere."
      - alert: JobsWaitForADeadMount
        expr: htcondor_watchdog_stuck_jobs_by_cause{cause="dead mount"} >= 3
        annotations:
          summary: "{{ $value }} jobs have waited for a mount that does not answer."
      - alert: TimeoutTooShort
        expr: htcondor_watchdog_recovered_jobs > 0.2 * htcondor_watchdog_stuck_jobs and htcondor_watchdog_stuck_jobs > 20
        for: 1h
        annotations:
          summary: "Many jobs that were found stuck went on by themselves."
      - alert: ScheddDoesNotAnswer
        expr: htcondor_watchdog_unanswered_schedds > 0
        for: 30m
        annotations:
          summary: "The counts lack {{ $value }} access points."
