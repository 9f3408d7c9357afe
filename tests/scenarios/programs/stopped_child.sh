sleep 600 &
kill -STOP $!
wait
