kernhone_library(kernhone_report csv.c json.c)
target_link_libraries(kernhone_report PUBLIC kernhone_document)
