# How every target is compiled and where it goes. The build tree has the layout of an installed
# one: bin/kernhone, and all that it loads or injects under lib/kernhone/.

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

set(KERNHONE_LIBRARY_DIR lib/kernhone)

add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-format-truncation
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>"
    "$<$<BOOL:${KERNHONE_WERROR}>:-Werror>")
if(KERNHONE_SANITIZE)
    add_compile_options(-fsanitize=${KERNHONE_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${KERNHONE_SANITIZE})
endif()

# kernhone_library(NAME SOURCE...): one folder's code, to be linked into others.
function(kernhone_library name)
    add_library(${name} STATIC ${ARGN})
endfunction()

# kernhone_shared_library(NAME FOLDER SOURCE...): a library under lib/kernhone/FOLDER that is loaded
# into other programs. It must resolve all its symbols, since a driver that fails to load it says
# nothing, and it exports none from the static libraries inside it.
function(kernhone_shared_library name folder)
    add_library(${name} SHARED ${ARGN})
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNHONE_LIBRARY_DIR}/${folder}
        INSTALL_RPATH "$ORIGIN")
    target_link_options(${name} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
    install(TARGETS ${name} LIBRARY DESTINATION ${KERNHONE_LIBRARY_DIR}/${folder})
endfunction()

# kernhone_bundle(FILE FOLDER NAME): puts a copy of someone else's file in lib/kernhone/FOLDER.
function(kernhone_bundle file folder name)
    kernhone_place(${file} ${KERNHONE_LIBRARY_DIR}/${folder}/${name})
endfunction()

# kernhone_sanitizer_patch(RESULT NAME SOURCE FLAG...): device code for the Sanitizer API to call, for
# each chip that this nvcc knows. RESULT is set to the path of NAME.fatbin.
set(KERNHONE_CUDA_CHIPS 70 75 80 86 87 89 90 100 103 110 120 121 CACHE STRING "What the NVIDIA collector runs on")
function(kernhone_sanitizer_patch result name source)
    execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known_chips)
    set(targets "")
    foreach(number ${KERNHONE_CUDA_CHIPS})
        if(known_chips MATCHES "sm_${number}\n")
            list(APPEND targets -gencode arch=compute_${number},code=sm_${number})
        endif()
    endforeach()
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
    add_custom_command(OUTPUT ${fatbin}
        COMMAND ${NVCC} --fatbin --compile-as-tools-patch -std=c++17 ${targets} ${ARGN}
            "$<$<BOOL:${KERNHONE_WERROR}>:--Werror=all-warnings>" -MD -MF ${fatbin}.d
            -I${PROJECT_SOURCE_DIR}/src -I${SANITIZER_INCLUDE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${fatbin}
        DEPFILE ${fatbin}.d COMMAND_EXPAND_LISTS VERBATIM)
    set(${result} ${fatbin} PARENT_SCOPE)
endfunction()

# kernhone_test(NAME SOURCES file... LIBRARIES target...): a cmocka program under CTest.
function(kernhone_test name)
    cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(test_${name} ${TEST_SOURCES})
    set_target_properties(test_${name} PROPERTIES BUILD_WITH_INSTALL_RPATH OFF)
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE ${TEST_LIBRARIES} PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

# kernhone_place(FILE PATH): puts a copy of a file at PATH, in the built and in the installed tree.
function(kernhone_place file path)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${path} COPYONLY)
    get_filename_component(folder ${path} DIRECTORY)
    install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()
