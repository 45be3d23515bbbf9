// The GPUs of this machine. No vendor library is linked: NVIDIA's driver is loaded if it is there,
// and AMD's is read through sysfs.
#ifndef KERNHONE_COLLECT_GPUS_H
#define KERNHONE_COLLECT_GPUS_H

#include <stdbool.h>
#include <stdint.h>

#include "model/arch.h"

enum { MOST_GPUS = 64 };

struct gpu {
    enum vendor vendor;
    uint32_t index; // among its vendor's
    char name[128], arch[16];
    uint32_t multiprocessors;
    uint64_t memory_bytes; // 0 if unknown
};

struct gpus {
    struct gpu items[MOST_GPUS];
    size_t count;
    char why_none[200]; // if there is none
};

// Those that a program started from here would see. It starts the vendor's driver, which takes a
// moment, so it is for Kernhone's own process.
void gpus_find(enum vendor vendor, struct gpus *gpus);

// The same facts of one NVIDIA GPU, in a process whose driver has started.
bool gpus_describe_nvidia(int device, struct gpu *gpu);

// A quick look, which starts nothing.
bool gpus_have_driver(enum vendor vendor);

#endif
