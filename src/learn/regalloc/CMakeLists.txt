kernhone_library(kernhone_regalloc hooks.cpp)
target_link_libraries(kernhone_regalloc PUBLIC kernhone_llvm kernhone-bridge m)
