# One rank is stopped after step 7, and the other spins as it waits.
sleep 600 &
echo "step 7"
kill -STOP $!
while :; do :; done
