kernhone_sanitizer_patch(counting counting_callbacks callbacks.cu)
kernhone_sanitizer_patch(planned planned_callbacks callbacks.cu -DPLANNED)
set_source_files_properties(module.c PROPERTIES OBJECT_DEPENDS "${counting};${planned}"
    COMPILE_DEFINITIONS CALLBACKS_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

kernhone_shared_library(kernhone-nvidia "" capture.c collector.c counted.c cubin.c module.c pool.c
    readback.c)
target_include_directories(kernhone-nvidia SYSTEM PRIVATE
    ${SANITIZER_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
target_link_libraries(kernhone-nvidia PRIVATE kernhone_collect kernhone_code ${SANITIZER_LIBRARY} dl)
# Its exit handler must outlive whatever unloads it.
target_link_options(kernhone-nvidia PRIVATE LINKER:-z,nodelete)
kernhone_bundle(${SANITIZER_LIBRARY} "" libsanitizer-public.so)
