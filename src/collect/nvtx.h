// Feeds a program's NVTX ranges to the recorder.
#ifndef KERNHONE_COLLECT_NVTX_H
#define KERNHONE_COLLECT_NVTX_H

#include <stdint.h>

#include "collect/recorder.h"

typedef const void *(*nvtx_export_table_getter)(uint32_t id);

// The whole body of a collector's kernhone_attach_nvtx, which nvtx_injection.c calls for each copy
// of NVTX in the program. Gives 1 if attached.
int nvtx_attach(struct recorder *recorder, nvtx_export_table_getter get_export_table);

#endif
