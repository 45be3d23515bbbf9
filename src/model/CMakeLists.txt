kernhone_library(kernhone_model arch.c cost.c)
