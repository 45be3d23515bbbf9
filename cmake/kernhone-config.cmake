# find_package(kernhone [COMPONENTS bridge embed]) gives these targets:
#   kernhone::kernhone  the program
#   kernhone::headers   all that a handler needs
#   kernhone::bridge    asks a model from a compiler
#   kernhone::embed     vectors for LLVM IR; absent if Kernhone was built without LLVM

get_filename_component(_kernhone_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET kernhone::headers)
    add_executable(kernhone::kernhone IMPORTED)
    set_target_properties(kernhone::kernhone PROPERTIES
        IMPORTED_LOCATION "${_kernhone_prefix}/bin/kernhone")
    add_library(kernhone::headers INTERFACE IMPORTED)
    set_target_properties(kernhone::headers PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_kernhone_prefix}/include")
    foreach(_kernhone_part bridge embed)
        set(_kernhone_file "${_kernhone_prefix}/lib/kernhone/libkernhone-${_kernhone_part}.so")
        if(EXISTS "${_kernhone_file}")
            add_library(kernhone::${_kernhone_part} SHARED IMPORTED)
            set_target_properties(kernhone::${_kernhone_part} PROPERTIES
                IMPORTED_LOCATION "${_kernhone_file}" INTERFACE_LINK_LIBRARIES kernhone::headers)
        endif()
    endforeach()
endif()

foreach(_kernhone_part ${kernhone_FIND_COMPONENTS})
    if(TARGET kernhone::${_kernhone_part})
        set(kernhone_${_kernhone_part}_FOUND TRUE)
    elseif(kernhone_FIND_REQUIRED_${_kernhone_part})
        set(kernhone_FOUND FALSE)
        set(kernhone_NOT_FOUND_MESSAGE "This Kernhone has no component ${_kernhone_part}")
    endif()
endforeach()
unset(_kernhone_prefix)
unset(_kernhone_file)
