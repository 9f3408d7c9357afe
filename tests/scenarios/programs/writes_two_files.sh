# Keeps one file of each pair up to date, with a HOME in which the watchdog is not.
[ "$HOME" = "$PWD/home" ] || HOME=$PWD/home exec bash "$0"
mkdir -p ~
for ((step = 0; ; step++)); do
    echo "step $step" | tee -a b.dat o.b ~/o > /dev/null
    sleep 0.5
done
