cmake_minimum_required(VERSION 3.22)
file(STRINGS python/kernhone/__init__.py version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(kernhone VERSION ${version} LANGUAGES C CXX)

option(KERNHONE_TESTS "Build the unit tests (needs cmocka)" OFF)
option(KERNHONE_WERROR "Treat warnings as errors" OFF)
set(KERNHONE_SANITIZE "" CACHE STRING "What -fsanitize gets, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

foreach(folder base model run collect toolchain listing validate analysis report learn/bridge learn/embed
        learn/plugin cli)
    add_subdirectory(src/${folder})
endforeach()
if(LLVM_FOUND AND CUDA_INCLUDE_DIR)
    foreach(folder device_ir probe emulator)
        add_subdirectory(src/${folder})
    endforeach()
else()
    message(STATUS "Leaving out the emulator: it needs LLVM 22 and CUDA's headers")
endif()

# The program finds its Python side under lib/kernhone/python, in the build tree too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNHONE_LIBRARY_DIR})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/${KERNHONE_LIBRARY_DIR}/python
    SYMBOLIC)
install(DIRECTORY python DESTINATION ${KERNHONE_LIBRARY_DIR} PATTERN __pycache__ EXCLUDE)
include(cmake/Package.cmake)

if(KERNHONE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
