kernhone_library(kernhone_report csv.c folded.c hotspots.c
    json.c machine.c memory.c page.c run_text.c)
target_link_libraries(kernhone_report PUBLIC kernhone_document)
