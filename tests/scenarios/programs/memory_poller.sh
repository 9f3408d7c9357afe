# A workflow's wrapper samples the memory of a task that hangs.
mkfifo input
wc -l input &
task=$!
while [ -d /proc/$task ]; do
    while read -r pid _; do
        [ "$pid" = $task ] && peak=$(grep VmRSS /proc/$task/status)
    done < <(ps -e -o pid= -o comm=)
    sleep 5
done
