while true; do
    echo "$SECONDS,0.5" >> ../rows.csv
    sleep 1
done
