if(NOT LLVM_FOUND)
    message(STATUS "Leaving out embeddings: they need LLVM 22")
    return()
endif()

# An object library, since the shared library must export what is in it. It has the shipped
# vocabularies inside, so a pass plugin can link it and needs no other file.
add_library(kernhone_embed OBJECT
    body.c dominators.c embed.c entities.c graph.c lazy.cpp names.c reader.c shipped.c vectors.c
    vocabulary.c
    default/equations.c default/memory.c default/places.c
    ir2vec/equations.c ir2vec/reaching.c ir2vec/writers.c
    machine/corpus.c machine/lower.cpp machine/rows.c machine/words.c
    solve/cycle.c solve/elimination.c solve/evaluate.c
    train/corpus.c train/transe.c)
# Without fused multiply-adds, every machine gives the same bits.
target_compile_options(kernhone_embed PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
    $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_link_libraries(kernhone_embed PUBLIC kernhone_base kernhone_llvm ${IBERTY_LIBRARY} m)

set(shipped ${CMAKE_CURRENT_SOURCE_DIR}/shipped)
set_source_files_properties(shipped.c PROPERTIES
    OBJECT_DEPENDS "${shipped}/vocabulary.txt;${shipped}/machine.txt"
    COMPILE_DEFINITIONS SHIPPED_FOLDER="${shipped}")
# Debug information for LLVM's templates would double the time that it takes to build.
set_source_files_properties(machine/lower.cpp PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:RelWithDebInfo>:-g1>)

kernhone_shared_library(kernhone-embed "" library.c)
target_link_libraries(kernhone-embed PRIVATE kernhone_embed)
target_link_options(kernhone-embed PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kernhone-embed PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
