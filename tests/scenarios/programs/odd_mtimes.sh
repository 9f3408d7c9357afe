# Three files of constant size: one replaced by rename, one dated 2001 and one dated 2037.
count=0
while true; do
    count=$((count + 1))
    echo x > next && touch -d @1000000000 next && mv next renamed.dat
    touch -d "@$((1000000000 - count))" old.dat
    touch -d "@$((2130000000 - count))" future.dat
    sleep 0.7
done
