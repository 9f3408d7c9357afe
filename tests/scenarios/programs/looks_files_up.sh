while true; do ls "$1/a" "$1/b" "$1/c" "$1/d" 2>&-; done
