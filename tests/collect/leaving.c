// A library with an exit handler, which writes a letter.
#include <stdlib.h>
#include <unistd.h>

static int descriptor;

static void leave(void) {
    if (write(descriptor, "L", 1) != 1) _exit(1);
}

__attribute__((visibility("default"))) int write_at_exit(int where) {
    descriptor = where;
    return atexit(leave);
}
