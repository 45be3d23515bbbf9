// A collector's file, into a run.
#include "fuzz/fuzz.h"
#include "run/ingest.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct error error;
    struct run *run = run_open_scratch(&error);
    require(run != NULL);
    save_as("1.spool", bytes, size);
    run_ingest(run, ".");
    if (size % 2) run_ingest_second(run, ".");
    run_close(run);
    return 0;
}
