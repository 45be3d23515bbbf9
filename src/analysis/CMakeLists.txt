kernhone_library(kernhone_analysis advice.c findings.c
    hotspots.c hotspots_advice.c hotspots_calls.c hotspots_profile.c
    memory.c overview.c selection.c)
target_link_libraries(kernhone_analysis PUBLIC kernhone_run kernhone_collect kernhone_document)
