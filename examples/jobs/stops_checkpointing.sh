#!/bin/sh
# Checkpoints three times, and then only says that it is working.
for step in 1 2 3; do
    echo "$step" > checkpoint.dat
    sleep 1
done
while true; do
    echo "still working"
    sleep 1
done
