// What Kernhone says to a worker: a process that is only a remote device. It holds one side's code
// and memory, and never sees what the other side computed. Both ends are of one build.
#ifndef KERNHONE_VALIDATE_WORKER_PROTOCOL_H
#define KERNHONE_VALIDATE_WORKER_PROTOCOL_H

#include "collect/footprint.h"
#include "run/capture.h"

// The worker inherits a socket, and a file whose pages both ends map: the window.
enum { SOCKET_DESCRIPTOR = 3, WINDOW_DESCRIPTOR = 4, WINDOW_BYTES = 4 * CHUNK_BYTES };
enum { GRANULE_BYTES = 2 << 20 }; // in which GPUs map memory

// Each is answered. Spans are struct heat_span, and sorted.
enum request {
    REQUEST_RESERVE,  // payload: spans of whole granules, which hold all that will be placed.
                      // Only on an NVIDIA GPU may it come again
    REQUEST_LOAD,     // payload: code. The answer's payload names its kernels, one a line
    REQUEST_PREPARE,  // payload: struct preparation, its parameters, its arguments, its symbol
    REQUEST_PLACE,    // payload: spans, which replace all memory but the variables
    REQUEST_VARIABLE, // payload: a symbol. The answer has its address and size, or zeros
    REQUEST_WRITE,    // an address and a size: from the window to there
    REQUEST_READ,     // and back
    REQUEST_LAUNCH,   // it runs to its end. With a `size` of 1, as engine_launch's `is_unkind` says
    REQUEST_WATCH,    // the same, with `size` bytes of marks. Payload: the footprint's memories.
                      // The answer has the marks' address, and struct watched as its payload
    REQUEST_REMEMBER, // payload: spans, whose contents REQUEST_TIME puts back before it launches
    REQUEST_TIME,     // the answer's size is nanoseconds
};

enum answer {
    ANSWER_DONE,
    ANSWER_FAILED,  // through no fault of the kernel's. The payload says why, as for the next
    ANSWER_FAULTED, // the kernel did
    ANSWER_TAKEN,   // the addresses are in use here. In another process they may not be
};

struct message {
    uint64_t kind; // enum request or enum answer
    uint64_t address, size;
    uint64_t payload_size; // of what follows on the socket
};

struct preparation {
    struct launch_shape shape;
    uint32_t parameter_count, argument_bytes;
};

struct watched {
    uint64_t stray_write;  // as in struct footprint
    uint64_t transactions; // counted only in the emulator
    uint64_t lost_update;  // an address that its blocks race for, or 0; likewise
};

#endif
