kernhone_library(kernhone_device_ir accesses.c blocks.c buffers.c ir.c lower.c prepare.c sites.c)
target_link_libraries(kernhone_device_ir PUBLIC kernhone_base kernhone_model kernhone_llvm)
