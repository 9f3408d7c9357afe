truncate -s 1G results.dat
tar -c results.dat | cat | curl -sS -H Expect: -T - "$URL/stall"
