if(NOT LLVM_FOUND)
    message(STATUS "Leaving out the learned optimisations: they need LLVM 22")
    return()
endif()

# Debug information for LLVM's templates would double the time that these few files take to build.
add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:RelWithDebInfo>>:-g1>)

kernhone_shared_library(kernhone-plugin "" decision.cpp plugin.cpp ../phases/hooks.cpp)
target_compile_definitions(kernhone-plugin PRIVATE KERNHONE_VERSION="${PROJECT_VERSION}")
foreach(policy phases loops regalloc)
    add_subdirectory(../${policy} ../${policy})
endforeach()
target_link_libraries(kernhone-plugin
    PRIVATE kernhone_phases kernhone_loops kernhone_regalloc kernhone_embed ${CMAKE_DL_LIBS})
target_link_options(kernhone-plugin PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
