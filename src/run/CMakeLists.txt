kernhone_library(kernhone_spool request_log.c spool.c)
target_link_libraries(kernhone_spool PUBLIC kernhone_base)

kernhone_library(kernhone_run ingest.c line_table.c run.c samples.c sources.c store.c)
target_link_libraries(kernhone_run PUBLIC kernhone_spool kernhone_model
    PRIVATE PkgConfig::SQLITE PkgConfig::LIBELF)
