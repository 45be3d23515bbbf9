# Device code for each family of chips that this nvcc knows; a chip runs its family's.
execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known_chips)
foreach(number 70 75 80 86 87 89 90 100 103 110 120 121)
    if(known_chips MATCHES "sm_${number}\n")
        list(APPEND targets -gencode arch=compute_${number},code=sm_${number})
    endif()
endforeach()

set(callbacks ${CMAKE_CURRENT_BINARY_DIR}/callbacks.fatbin)
add_custom_command(OUTPUT ${callbacks}
    COMMAND ${NVCC} --fatbin --compile-as-tools-patch -std=c++17 ${targets}
        "$<$<BOOL:${KERNHONE_WERROR}>:--Werror=all-warnings>"
        -I${PROJECT_SOURCE_DIR}/src -I${SANITIZER_INCLUDE_DIR}
        ${CMAKE_CURRENT_SOURCE_DIR}/callbacks.cu -o ${callbacks}
    DEPENDS callbacks.cu table.h ../../model/rules.h ../../model/warp_cost.h
    COMMAND_EXPAND_LISTS VERBATIM)
set_source_files_properties(module.c PROPERTIES
    OBJECT_DEPENDS ${callbacks} COMPILE_DEFINITIONS CALLBACKS_FILE="${callbacks}")

kernhone_shared_library(kernhone-nvidia "" collector.c cubin.c module.c pool.c readback.c
    table_reader.c)
target_include_directories(kernhone-nvidia SYSTEM PRIVATE
    ${SANITIZER_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
target_link_libraries(kernhone-nvidia PRIVATE kernhone_collect ${SANITIZER_LIBRARY} dl)
# Its exit handler must outlive whatever unloads it.
target_link_options(kernhone-nvidia PRIVATE LINKER:-z,nodelete)
kernhone_bundle(${SANITIZER_LIBRARY} "" libsanitizer-public.so)
