# Healthy. A tool computes for 0.2 s every 20 s.
while true; do
    perl -e '1 while (times)[0] + (times)[1] < 0.2'
    sleep 20
done
