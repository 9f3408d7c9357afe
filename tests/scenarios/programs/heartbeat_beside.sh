# Runs mpi.sh, and keeps saying so. It starts no `sleep`, which at the tests' pace would be too much CPU.
bash "$(dirname "$0")/mpi.sh" "$@" &
mkfifo never
while true; do
    printf '%(%F %T)T still running\n' >&2
    read -rt 1 <> never
done
