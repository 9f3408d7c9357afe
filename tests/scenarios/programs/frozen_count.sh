# The argument is the end of a line: \n, or \r as in a progress bar.
for count in 40 41; do printf "\033[32mgenes done: %d/353\033[0m$1" "$count"; done
while true; do
    printf "\033[32mgenes done: 42/353\033[0m$1"
    sleep 0.3
done
