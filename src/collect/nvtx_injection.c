// The library that NVTX_INJECTION64_PATH names. Kernhone cannot know beforehand whether a program
// was built for the emulator or for a GPU, so this hands NVTX on to the collector that will run.
#include <dlfcn.h>
#include <stdlib.h>

#include "collect/nvtx.h"

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(nvtx_export_table_getter get_export_table) {
    static const char entry[] = "kernhone_attach_nvtx";
    int (*attach)(nvtx_export_table_getter) = dlsym(RTLD_DEFAULT, entry);
    const char *gpu_collector = getenv("CUDA_INJECTION64_PATH");
    if (!attach && gpu_collector) {
        void *library = dlopen(gpu_collector, RTLD_NOW | RTLD_LOCAL);
        if (library) attach = dlsym(library, entry);
    }
    return attach ? attach(get_export_table) : 0;
}
