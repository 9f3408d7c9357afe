for file in part*; do grep -c needle "$file" > /dev/null; done
sleep 600
