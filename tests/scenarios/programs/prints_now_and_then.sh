while true; do
    echo waiting
    sleep 1
done
