set(vendors hip)
if(NVTX_INCLUDE_DIR)
    list(APPEND vendors cuda)
endif()
foreach(vendor ${vendors})
    set(name kernhone-probes-${vendor})
    kernhone_shared_library(${name} "" bundles.c capture.c collector.c graphs.c hooks.c kernels.c
        places.c runtime.c tables.c ${vendor}.c)
    target_compile_definitions(${name} PRIVATE FOR_HIP=$<STREQUAL:${vendor},hip>)
    target_link_libraries(${name} PRIVATE kernhone_collect dl)
    # Its exit handler must outlive whatever unloads it.
    target_link_options(${name} PRIVATE LINKER:-z,nodelete)
endforeach()
