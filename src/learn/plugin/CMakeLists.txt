if(NOT LLVM_FOUND)
    message(STATUS "Leaving out the learned optimisations: they need LLVM 22")
    return()
endif()

# Debug information for LLVM's templates would double the time that these few files take to build.
add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:RelWithDebInfo>>:-g1>)
add_subdirectory(../phases ../phases)

kernhone_shared_library(kernhone-plugin "" plugin.cpp ../phases/hooks.cpp)
target_compile_definitions(kernhone-plugin PRIVATE KERNHONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernhone-plugin PRIVATE kernhone_phases kernhone_embed ${CMAKE_DL_LIBS})
target_link_options(kernhone-plugin PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
