# A plugin works only in the LLVM that it was built against, so there is one set of plugin, tool
# and device code for Kernhone's LLVM, in lib/kernhone/probes, and one for ROCm's, in probes/rocm.

set(hip_targets ${CMAKE_HIP_ARCHITECTURES})
if(NOT hip_targets)
    file(STRINGS ../model/arch.c hip_targets REGEX "AMD\\(\"gfx")
    list(TRANSFORM hip_targets REPLACE ".*\"(gfx[0-9a-f]+)\".*" "\\1")
endif()
list(TRANSFORM hip_targets REPLACE ":.*" "")
list(REMOVE_DUPLICATES hip_targets)

function(ask_llvm result)
    execute_process(COMMAND ${llvm_config} ${ARGN} OUTPUT_VARIABLE answer
        OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(answer UNIX_COMMAND "${answer}")
    set(${result} ${answer} PARENT_SCOPE)
endfunction()

function(add_device_code name)
    set(output ${folder}/${name}.bc)
    set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${suffix}${name}.d)
    add_custom_command(OUTPUT ${output} DEPENDS device.cpp DEPFILE ${depfile} VERBATIM
        COMMAND ${llvm_bin}/clang ${ARGN} -std=c++17 -O2 -ffreestanding -fno-exceptions -nogpulib
            -fconvergent-functions -fomit-frame-pointer -Wall -Wextra -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${depfile} -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/device.cpp -o ${output})
    install(FILES ${output} DESTINATION ${destination})
    set(device_code ${device_code} ${output} PARENT_SCOPE)
endfunction()

function(add_probes llvm_config subfolder suffix)
    set(destination ${KERNHONE_LIBRARY_DIR}/${subfolder})
    set(folder ${PROJECT_BINARY_DIR}/${destination})
    file(MAKE_DIRECTORY ${folder})
    ask_llvm(llvm_bin --bindir)
    ask_llvm(llvm_include --includedir)
    ask_llvm(llvm_lib --libdir)
    ask_llvm(llvm_libraries --libs --system-libs)

    add_device_code(nvptx64 --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63)
    execute_process(COMMAND ${llvm_bin}/clang --target=amdgcn --print-supported-cpus
        OUTPUT_QUIET ERROR_VARIABLE known_chips)
    foreach(chip ${hip_targets})
        if(known_chips MATCHES "${chip}\n")
            add_device_code(${chip} --target=amdgcn-amd-amdhsa -mcpu=${chip}
                -Xclang -mcode-object-version=none)
        endif()
    endforeach()

    get_target_property(shared_sources kernhone_device_ir SOURCES)
    list(TRANSFORM shared_sources PREPEND ../device_ir/)
    add_executable(probe_tool${suffix} catalog.c copy.c main.c module.c plan.c requests.c
        requests_nvidia.c variants.c ${shared_sources} ${device_code})
    target_link_directories(probe_tool${suffix} PRIVATE ${llvm_lib})
    target_link_libraries(probe_tool${suffix} PRIVATE kernhone_model kernhone_base ${llvm_libraries})
    set_target_properties(probe_tool${suffix} PROPERTIES OUTPUT_NAME kernhone-probe
        RUNTIME_OUTPUT_DIRECTORY ${folder} INSTALL_RPATH ${llvm_lib} LINKER_LANGUAGE CXX
        # Caches tell one build of the probes from another by this program alone.
        LINK_DEPENDS "${device_code}")

    # It takes LLVM from the compiler that loads it.
    add_library(probe_plugin${suffix} MODULE plugin.cpp)
    target_compile_options(probe_plugin${suffix} PRIVATE -fno-rtti -O1 -g0)
    target_link_libraries(probe_plugin${suffix} PRIVATE dl)
    set_target_properties(probe_plugin${suffix} PROPERTIES OUTPUT_NAME kernhone-plugin
        LIBRARY_OUTPUT_DIRECTORY ${folder})
    foreach(target probe_tool${suffix} probe_plugin${suffix})
        target_include_directories(${target} SYSTEM PRIVATE ${llvm_include})
        install(TARGETS ${target} DESTINATION ${destination})
    endforeach()
endfunction()

add_probes(${LLVM_TOOLS_BINARY_DIR}/llvm-config probes "")

find_program(ROCM_LLVM_CONFIG llvm-config NO_DEFAULT_PATH PATHS ${ROCM_PATH} $ENV{ROCM_PATH} /opt/rocm
    PATH_SUFFIXES lib/llvm/bin llvm/bin bin)
if(ROCM_LLVM_CONFIG)
    add_probes(${ROCM_LLVM_CONFIG} probes/rocm _rocm)
endif()
