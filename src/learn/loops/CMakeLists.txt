kernhone_library(kernhone_loops hooks.cpp)
target_link_libraries(kernhone_loops PUBLIC kernhone_llvm kernhone-bridge m)
