kernhone_library(kernhone_loops
    chooser.c cost.c dependence.c emit.cpp graph.c hooks.cpp kinds.cpp lanes.c lift.cpp plan.c
    question.c walk.c)
# Without fused multiply-adds, every machine makes the same estimates.
target_compile_options(kernhone_loops PRIVATE -ffp-contract=off)
target_link_libraries(kernhone_loops PUBLIC kernhone_base kernhone_llvm kernhone-bridge m)

kernhone_bundle(${CMAKE_CURRENT_SOURCE_DIR}/shipped/loops.onnx models loops.onnx)
