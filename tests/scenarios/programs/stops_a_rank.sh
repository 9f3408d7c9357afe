# Runs mpi.sh, and stops rank 1 once the job has begun.
(
    until grep -q begun _condor_stdout; do sleep 0.1; done
    for pid in $(cat /proc/$$/task/*/children); do
        grep -qz '^OMPI_COMM_WORLD_RANK=1$' "/proc/$pid/environ" && kill -STOP "$pid"
    done
) &
exec bash "$(dirname "$0")/mpi.sh" "$@"
