# What Kernhone is built from. LLVM and the vendors' parts are optional: without them, the parts
# that need them are left out, and `kernhone doctor` says so.

# A conda environment's compiler has a system root of its own, and cannot use the machine's files.
string(FIND "${CMAKE_C_COMPILER}" "$ENV{CONDA_PREFIX}/bin/" place)
if(DEFINED ENV{CONDA_PREFIX} AND place EQUAL 0)
    list(PREPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
    set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
    find_program(LLVM_CONFIG llvm-config PATHS $ENV{CONDA_PREFIX}/bin NO_DEFAULT_PATH)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(XXHASH REQUIRED libxxhash)
# conda-forge has libiberty only among GCC's own libraries.
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES}
    REQUIRED)
if(KERNHONE_TESTS)
    pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
endif()

# The target kernhone_llvm gives LLVM's headers and its shared library.
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(LLVM_CONFIG)
    execute_process(COMMAND ${LLVM_CONFIG} --cmakedir
        OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(LLVM 22.1 CONFIG QUIET HINTS ${llvm_hint})
if(LLVM_FOUND)
    add_library(kernhone_llvm INTERFACE)
    target_include_directories(kernhone_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
    target_link_libraries(kernhone_llvm INTERFACE LLVM)
endif()

# NVIDIA's parts come from the user's toolkit, else from the wheels that pip or scripts/setup
# installs.
if(SKBUILD)
    execute_process(COMMAND ${Python_EXECUTABLE} -c
        "import nvidia.cu13 as wheels; print(*wheels.__path__, sep=';', end='')"
        OUTPUT_VARIABLE KERNHONE_CUDA_WHEELS ERROR_QUIET)
else()
    file(GLOB KERNHONE_CUDA_WHEELS
        ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13)
endif()
find_program(nvcc_on_path nvcc NO_CACHE)
if(nvcc_on_path)
    file(REAL_PATH ${nvcc_on_path} nvcc_on_path)
    get_filename_component(toolkit_on_path ${nvcc_on_path}/../.. ABSOLUTE)
endif()
set(cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${toolkit_on_path} /usr/local/cuda
    ${KERNHONE_CUDA_WHEELS})
find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_program(NVCC nvcc HINTS ${cuda_roots} PATH_SUFFIXES bin)
find_path(SANITIZER_INCLUDE_DIR sanitizer.h HINTS ${cuda_roots}
    PATH_SUFFIXES compute-sanitizer/include include)
find_library(SANITIZER_LIBRARY sanitizer-public HINTS ${cuda_roots}
    PATH_SUFFIXES compute-sanitizer lib)
find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h HINTS ${cuda_roots}
    PATH_SUFFIXES extras/CUPTI/include include)
find_library(CUPTI_LIBRARY NAMES cupti libcupti.so.13 HINTS ${CUPTI_INCLUDE_DIR}/..
    PATH_SUFFIXES lib64 lib)
