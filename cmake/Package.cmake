# What other projects build against: the headers, a CMake package and pkg-config files. All find the
# tree from their own place, so it can be moved.

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/kernhone/*.h)
foreach(header ${headers})
    kernhone_place(${PROJECT_SOURCE_DIR}/${header} ${header})
endforeach()

include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/package)
write_basic_package_version_file(${generated}/kernhone-config-version.cmake
    COMPATIBILITY SameMajorVersion)
foreach(file ${generated}/kernhone-config-version.cmake
        ${CMAKE_CURRENT_LIST_DIR}/kernhone-config.cmake)
    get_filename_component(name ${file} NAME)
    kernhone_place(${file} lib/cmake/kernhone/${name})
endforeach()

function(add_pkg_config name description)
    if(TARGET ${name} AND NOT name STREQUAL kernhone)
        set(libraries "-L\${libdir} -Wl,-rpath,\${libdir} -l${name}")
    elseif(NOT name STREQUAL kernhone)
        return()
    endif()
    configure_file(${CMAKE_CURRENT_LIST_DIR}/kernhone.pc.in ${generated}/${name}.pc @ONLY)
    kernhone_place(${generated}/${name}.pc lib/pkgconfig/${name}.pc)
endfunction()

add_pkg_config(kernhone "Kernhone's headers, which are all that a handler needs")
add_pkg_config(kernhone-bridge "Asks a model from a compiler")
add_pkg_config(kernhone-embed "Vectors for LLVM IR")

install(DIRECTORY docs examples DESTINATION share/doc/kernhone)
install(FILES README.md LICENSE DESTINATION share/doc/kernhone)
