# Device code for each chip that this nvcc knows.
set(KERNHONE_CUDA_CHIPS 70 75 80 86 87 89 90 100 103 110 120 121 CACHE STRING "What the NVIDIA collector runs on")
execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known_chips)
foreach(number ${KERNHONE_CUDA_CHIPS})
    if(known_chips MATCHES "sm_${number}\n")
        list(APPEND targets -gencode arch=compute_${number},code=sm_${number})
    endif()
endforeach()

set(counting_flags "")
set(planned_flags -DPLANNED)
foreach(kind counting planned)
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${kind}_callbacks.fatbin)
    list(APPEND fatbins ${fatbin})
    add_custom_command(OUTPUT ${fatbin}
        COMMAND ${NVCC} --fatbin --compile-as-tools-patch -std=c++17 ${targets} ${${kind}_flags}
            "$<$<BOOL:${KERNHONE_WERROR}>:--Werror=all-warnings>" -MD -MF ${fatbin}.d
            -I${PROJECT_SOURCE_DIR}/src -I${SANITIZER_INCLUDE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/callbacks.cu -o ${fatbin}
        DEPFILE ${fatbin}.d COMMAND_EXPAND_LISTS VERBATIM)
endforeach()
set_source_files_properties(module.c PROPERTIES OBJECT_DEPENDS "${fatbins}"
    COMPILE_DEFINITIONS CALLBACKS_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

kernhone_shared_library(kernhone-nvidia "" collector.c counted.c cubin.c module.c pool.c readback.c)
target_include_directories(kernhone-nvidia SYSTEM PRIVATE
    ${SANITIZER_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
target_link_libraries(kernhone-nvidia PRIVATE kernhone_collect kernhone_code ${SANITIZER_LIBRARY} dl)
# Its exit handler must outlive whatever unloads it.
target_link_options(kernhone-nvidia PRIVATE LINKER:-z,nodelete)
kernhone_bundle(${SANITIZER_LIBRARY} "" libsanitizer-public.so)
