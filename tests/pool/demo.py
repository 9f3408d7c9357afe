"""`make demo-pool`: a real HTCondor holds a job that really hangs."""

from tests.support import PROJECT, Unavailable

from .pool import HELD, Pool


def main():
    print("Starting a pool on loopback. The first time, this builds a Debian 13 tree in a few minutes.", flush=True)
    with Pool(("execute", "access"), config="SHADOW_QUEUE_UPDATE_INTERVAL = 1") as pool:
        print(
            f"\n$ cat timeout.sub\n{(PROJECT / 'examples/timeout.sub').read_text()}\n$ condor_submit timeout.sub",
            flush=True,
        )
        job, shown = pool.submit_example("timeout.sub"), set()

        def show_changes(ad):
            lines = pool.user(f"condor_q -long {job.id} | grep ^ChirpWatchdog", check=False).stdout.splitlines()
            if news := [line for line in lines if line not in shown]:
                print("\n--- new in the job's ad", *news, sep="\n", flush=True)
            shown.update(lines)
            return ad["JobStatus"] == HELD

        job.wait(show_changes, "the hold")
        for command in (f"condor_watchdog why {job.id}", "condor_q -hold -wide"):
            print(f"\n$ {command}\n{pool.user(command).stdout.strip()}")


if __name__ == "__main__":
    try:
        main()
    except Unavailable as why:
        raise SystemExit(f"No pool can be made here: {why}.") from None
