while true; do
    for batch in 1 2 3; do
        echo "batch $batch"
        sleep 0.25
    done
done
