#include "validate/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"

// Each GPU has two bytes. Who times holds both alone; who works passes the first and shares the
// second.
enum { GATE, FLOOR };
enum { PATIENCE_SECONDS = 30, RETRY_MICROSECONDS = 5000 };

static struct {
    bool is_open;
    int descriptor;
    off_t first_byte;
} turns;

// Programs use the first GPU that they see.
static void open_locks(void) {
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                            "ROCR_VISIBLE_DEVICES"};
    const char *files[] = {getenv("KERNHONE_GPU_LOCK") ?: "/dev/nvidiactl", "/dev/kfd", "/dev/dxg"},
               *visible = NULL;
    turns.is_open = true;
    turns.descriptor = -1;
    for (size_t at = 0; turns.descriptor < 0 && at < COUNT_OF(files); at++)
        turns.descriptor = open(files[at], O_RDWR | O_CLOEXEC);
    for (size_t at = 0; !visible && at < COUNT_OF(variables); at++) visible = getenv(variables[at]);
    visible = visible ?: "0";
    turns.first_byte = (off_t)(hash_bytes(0, visible, strcspn(visible, ",")) >> 34 << 1);
}

// False only if another holds it.
static bool lock(int byte, short kind, bool waits) {
    if (!turns.is_open) open_locks();
    struct flock range = {
        .l_type = kind, .l_whence = SEEK_SET, .l_start = turns.first_byte + byte, .l_len = 1};
    int result;
    do result = fcntl(turns.descriptor, waits ? F_OFD_SETLKW : F_OFD_SETLK, &range);
    while (result && errno == EINTR);
    return !result || (errno != EAGAIN && errno != EACCES);
}

void turn_to_work(void) {
    lock(GATE, F_RDLCK, true);
    lock(FLOOR, F_RDLCK, true);
    lock(GATE, F_UNLCK, false);
}

bool turn_to_time(void) {
    lock(GATE, F_WRLCK, true);
    for (double deadline = now_seconds() + PATIENCE_SECONDS; !lock(FLOOR, F_WRLCK, false);
         usleep(RETRY_MICROSECONDS))
        if (now_seconds() > deadline) return false;
    return true;
}

void turn_end(void) {
    lock(FLOOR, F_UNLCK, false);
    lock(GATE, F_UNLCK, false);
}
