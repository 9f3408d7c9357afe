cat "$1"
echo "read it"
