kernhone_library(kernhone_toolchain
    cache.c depfile.c diagnostics.c driver.c embed.c invocation.c language.c toolchain.c tools.c
    words.c)
target_link_libraries(kernhone_toolchain PUBLIC kernhone_model kernhone_document
    PRIVATE PkgConfig::PCRE2)

# What Kernhone was built with is the last resort when the user has no compiler or headers.
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h
    HINTS $ENV{ROCM_PATH} $ENV{HIP_PATH} /opt/rocm PATH_SUFFIXES include)
# Newer headers than the system's, from scripts/setup. They have no library, so are not for a GPU.
# What pip installs must outlive the checkout, and so does without them.
set(unpacked_hip ${PROJECT_SOURCE_DIR}/.venv/hip)
if(EXISTS ${unpacked_hip}/include/hip/hip_runtime_api.h AND NOT SKBUILD
        AND (NOT HIP_INCLUDE_DIR OR HIP_INCLUDE_DIR STREQUAL /usr/include)
        AND NOT "$ENV{ROCM_PATH}" STREQUAL /usr)
    set(HIP_INCLUDE_DIR ${unpacked_hip}/include CACHE PATH "HIP's headers" FORCE)
endif()
foreach(kit CUDA HIP)
    if(${kit}_INCLUDE_DIR)
        get_filename_component(${kit}_root ${${kit}_INCLUDE_DIR} DIRECTORY)
    endif()
endforeach()
if(NOT SKBUILD)
    list(POP_BACK KERNHONE_CUDA_WHEELS wheels_root)
elseif(CUDA_root IN_LIST KERNHONE_CUDA_WHEELS)
    set(CUDA_root "") # pip's temporary folder, which anyone could make again
endif()
set_property(SOURCE tools.c PROPERTY COMPILE_DEFINITIONS
    LLVM_RELEASE="22"
    BUILT_WITH_LLVM="${LLVM_TOOLS_BINARY_DIR}"
    BUILT_WITH_CUDA="${CUDA_root}"
    BUILT_WITH_WHEELS="${wheels_root}"
    BUILT_WITH_HIP="${HIP_root}"
    UNPACKED_HIP="${unpacked_hip}")

foreach(header cuda_prelude.h cuda_shield.h relocatable.h hip5/hip/hip_cooperative_groups.h
        hip5/hip/hip_fp16.h hip5/hip/amd_detail/device_library_decls.h)
    get_filename_component(folder include/${header} DIRECTORY)
    get_filename_component(name ${header} NAME)
    kernhone_bundle(${CMAKE_CURRENT_SOURCE_DIR}/include/${header} ${folder} ${name})
endforeach()
