# The first two also run inside users' programs, so they stay apart from SQLite.
kernhone_library(kernhone_spool amd_metadata.c capture_write.c chunks_write.c request_log.c
    spool.c)
target_link_libraries(kernhone_spool PUBLIC kernhone_base)

kernhone_library(kernhone_code elf_image.c line_table.c)
target_link_libraries(kernhone_code PUBLIC kernhone_base PkgConfig::LIBELF)

kernhone_library(kernhone_capture capture_read.c capture_save.c chunks_read.c)
target_link_libraries(kernhone_capture PUBLIC kernhone_spool PRIVATE PkgConfig::ZSTD)

file(GLOB optional CONFIGURE_DEPENDS import/*.c)
kernhone_library(kernhone_run ingest.c ingest_counts.c ingest_timeline.c merge.c run.c samples.c
    sources.c store.c ${optional})
target_link_libraries(kernhone_run PUBLIC kernhone_spool kernhone_code kernhone_model kernhone_document
    PRIVATE PkgConfig::SQLITE)
