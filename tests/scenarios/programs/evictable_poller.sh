# Hung. It is linked statically, so that no other process keeps its pages in memory.
cat > poller.c << 'END'
#include <glob.h>
#include <unistd.h>
int main(void) {
    glob_t found;
    while (glob("*.ready", 0, 0, &found)) sleep(5);
}
END
cc -static poller.c -o poller 2> /dev/null && sync poller && echo begun && exec ./poller
