# Starts the monitor $1. Then it hangs, or with `works` prints a new line now and then, to the stderr that both hold.
case $1 in
    vmstat) vmstat 20 > vmstat.log & ;;
    to_stdout) vmstat 20 & ;;
    top) top -b -d 15 > top.log & ;;
    sar) sar -u 15 > sar.log & ;;
    ps) while sleep 20; do ps -o etime,rss,comm -p $$ >> memory.log; done & ;;
    alone) vmstat -t 20; exit ;;
esac
[ "$2" = works ] || sleep 86400
for ((step = 0; ; step++)); do
    echo "step $step" >&2
    sleep 25
done
