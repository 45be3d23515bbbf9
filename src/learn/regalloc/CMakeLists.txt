kernhone_library(kernhone_regalloc
    accounts.c advisor.c allowance.c hooks.cpp ledger.c moves.c pieces.c pressure.c question.c
    question_range.c question_register.c surgery.cpp survey.cpp tally.cpp tries.c)
# Without fused multiply-adds, every machine shows the model the same bits.
target_compile_options(kernhone_regalloc PRIVATE -ffp-contract=off)
target_link_libraries(kernhone_regalloc PUBLIC kernhone_phases kernhone_llvm kernhone-bridge m)

kernhone_bundle(${CMAKE_CURRENT_SOURCE_DIR}/shipped/regalloc.onnx models regalloc.onnx)
