kernhone_library(kernhone_runtime device.c graphs.c launch.c memory.c modules.c streams.c work.c)
target_link_libraries(kernhone_runtime PUBLIC kernhone_engine kernhone_collect Threads::Threads)

# Sets `result` to the names that the second group of `pattern` captures in the preprocessed `headers`.
function(find_names result pattern headers)
    list(TRANSFORM headers PREPEND "-include;")
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P ${ARGN} ${headers} -x c /dev/null
        OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "${pattern}" names "${text}")
    list(TRANSFORM names REPLACE "${pattern}" "\\2")
    list(REMOVE_DUPLICATES names)
    set(${result} ${names} PARENT_SCOPE)
endfunction()

# add_runtime(NAME INCLUDE folder HEADERS file... MAJOR number DEFINE macro PER_THREAD macro
# VERSIONS name... SOURCES file...): the library that stands in for a vendor's. The lists of its
# functions and errors come from the headers.
function(add_runtime name)
    cmake_parse_arguments(IT "" "INCLUDE;DEFINE;PER_THREAD;MAJOR" "HEADERS;SOURCES;VERSIONS" ${ARGN})
    set(flags -I${IT_INCLUDE} -D${IT_DEFINE})
    set(declared "[ \n]+([a-z]+[A-Z][A-Za-z0-9_]*)[ \n]*\\(")
    find_names(API_FUNCTIONS "(Error_t|CUresult)${declared}" "${IT_HEADERS}" ${flags})
    find_names(API_ERRORS "([ \n])([a-z]+(Success|Error[A-Za-z0-9]+)) = [0-9]" "${IT_HEADERS}" ${flags})
    find_names(DRIVER_ERRORS "([ \n])(CUDA_(SUCCESS|ERROR_[A-Z0-9_]+)) = " "${IT_HEADERS}" ${flags})

    # Code that is built for per-thread default streams calls functions with these suffixes.
    find_names(aliases "([ \n])([A-Za-z0-9_]+_(ptsz|ptds|spt))[ \n]*\\(" "${IT_HEADERS}" ${flags}
        -D${IT_PER_THREAD})
    list(FILTER API_FUNCTIONS EXCLUDE REGEX "_(ptsz|ptds|spt)$")
    set(script "")
    foreach(alias ${aliases})
        string(REGEX REPLACE "_[a-z]+$" "" plain ${alias})
        if(plain IN_LIST API_FUNCTIONS AND NOT plain MATCHES "^(cuda|hip)StreamBeginCapture$")
            string(APPEND script "${alias} = ${plain};\n")
        endif()
    endforeach()

    set(lists "")
    foreach(list API_FUNCTIONS API_ERRORS DRIVER_ERRORS)
        list(TRANSFORM ${list} REPLACE ".+" "ROW(\\0)")
        list(JOIN ${list} " " rows)
        string(APPEND lists "#define ${list}(ROW) ${rows}\n")
    endforeach()
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(CONFIGURE OUTPUT ${generated}/api_names.h CONTENT "${lists}")
    file(CONFIGURE OUTPUT ${generated}/aliases.ld CONTENT "${script}")
    # A program that was linked against the vendor's library asks for these versions by name, and
    # then accepts symbols that have none.
    list(TRANSFORM IT_VERSIONS APPEND " {}")
    file(CONFIGURE OUTPUT ${generated}/versions.ld CONTENT "${IT_VERSIONS};\n")

    set(sources copy.c device.c errors.c graphs.c kernels.c memory.c modules.c nodes.c properties.c
        streams.c unsupported.c virtual_memory.c ${IT_SOURCES})
    list(TRANSFORM sources PREPEND api/)
    kernhone_shared_library(${name} emulator ${sources})
    target_include_directories(${name} PRIVATE ${generated})
    target_include_directories(${name} SYSTEM PRIVATE ${IT_INCLUDE} ${NVTX_INCLUDE_DIR})
    target_compile_definitions(${name} PRIVATE ${IT_DEFINE})
    # The vendors dictate the parameters, and deprecate calls that programs still make.
    target_compile_options(${name} PRIVATE -Wno-unused-parameter -Wno-deprecated-declarations)
    # One entry that calls another must not pass through a library that interposes them. The engine's
    # threads run this library's code, so it is never unloaded.
    target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete
        LINKER:--version-script,${generated}/versions.ld ${generated}/aliases.ld)
    target_link_libraries(${name} PRIVATE kernhone_runtime ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES SOVERSION ${IT_MAJOR})
    # One that an earlier build left for another release would be taken for a current one.
    get_target_property(folder ${name} LIBRARY_OUTPUT_DIRECTORY)
    file(GLOB earlier ${folder}/lib${name}.so.*)
    list(FILTER earlier EXCLUDE REGEX "\\.${IT_MAJOR}$")
    if(earlier)
        file(REMOVE ${earlier})
    endif()
endfunction()

file(STRINGS ${CUDA_INCLUDE_DIR}/cuda_runtime_api.h cuda_major REGEX "^#define CUDART_VERSION ")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" cuda_major "${cuda_major}")
if(cuda_major LESS 12)
    message(FATAL_ERROR "The emulator needs CUDA 12 or later, and ${CUDA_INCLUDE_DIR} is older. "
        "Set CUDA_HOME to a newer toolkit, in a new build folder")
endif()
add_runtime(cudart INCLUDE ${CUDA_INCLUDE_DIR} HEADERS cuda.h cuda_runtime_api.h MAJOR ${cuda_major}
    DEFINE CUDA_ENABLE_DEPRECATED PER_THREAD CUDA_API_PER_THREAD_DEFAULT_STREAM
    VERSIONS libcudart.so.${cuda_major} SOURCES cuda_driver.c cuda_runtime.c)

kernhone_shared_library(cuda emulator api/cuda_stub.c)
target_link_options(cuda PRIVATE LINKER:--no-as-needed)
target_link_libraries(cuda PRIVATE cudart)
set_target_properties(cuda PROPERTIES SOVERSION 1)

if(HIP_INCLUDE_DIR)
    file(STRINGS ${HIP_INCLUDE_DIR}/hip/hip_version.h hip_major REGEX "^#define HIP_VERSION_MAJOR ")
    string(REGEX MATCH "[0-9]+" hip_major "${hip_major}")
    add_runtime(amdhip64 INCLUDE ${HIP_INCLUDE_DIR} HEADERS hip/hip_runtime_api.h MAJOR ${hip_major}
        DEFINE __HIP_PLATFORM_AMD__ PER_THREAD HIP_API_PER_THREAD_DEFAULT_STREAM
        VERSIONS hip_4.2 hip_4.3 hip_4.4 hip_4.5 hip_5.0 hip_5.1 hip_5.2 hip_5.3 hip_5.5 hip_5.6
            hip_6.0 hip_6.1 hip_6.2 hip_6.4 hip_6.5 hip_7.1
        SOURCES hip_runtime.c)
else()
    message(STATUS "Leaving out the emulator's HIP runtime: it needs HIP's headers")
endif()
