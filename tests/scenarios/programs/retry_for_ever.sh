echo "downloaded 1048576 bytes"
attempt=0
while true; do
    attempt=$((attempt + 1))
    echo "Read timed out. Retrying (attempt $attempt)" >&2
    sleep 0.3
done
