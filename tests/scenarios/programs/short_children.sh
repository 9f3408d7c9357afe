# The shell itself does nothing. With an argument its children are orphans, whose CPU time goes to nobody.
work() { head -c 5000000 /dev/zero | sha256sum > /dev/null; }
count() { awk 'BEGIN { for (i = 0; i < 600000; i++) sum += i }'; }
while true; do
    if [ $# -gt 0 ]; then (count &); sleep 0.2; else work; fi
done
