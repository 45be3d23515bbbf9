kernhone_library(kernhone_phases
    actions.c cache.c callees.c candidate.c compiler.cpp deliver.c isolate.c object.c plan.c policy.c
    search.c throughput.cpp traits.cpp)
target_link_libraries(kernhone_phases
    PUBLIC kernhone_document kernhone_llvm kernhone-bridge PkgConfig::LIBELF m)

kernhone_bundle(${CMAKE_CURRENT_SOURCE_DIR}/shipped/phases.onnx models phases.onnx)
