# jvm.sh COLLECTOR [room]
javac -J-XX:TieredStopAtLevel=1 -d . "$(dirname "$0")/FullHeap.java" || exit
exec java "-XX:+Use$1GC" -XX:-UseGCOverheadLimit -XX:TieredStopAtLevel=1 -Xmx32m FullHeap "${@:2}"
