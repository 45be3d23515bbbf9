// The tables of a run file. docs/run-file.md explains each column. Once released, a version's
// tables never change: a change is a new version, with a migration and a sample in the tests.
#ifndef KERNHONE_RUN_SCHEMA_H
#define KERNHONE_RUN_SCHEMA_H

#define RUN_APPLICATION_ID "KHON"
enum { RUN_VERSION = 1 };

#define RUN_SCHEMA                                                                                 \
    "CREATE TABLE facts(name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"                \
    "CREATE TABLE processes(id INTEGER PRIMARY KEY, process_id INTEGER, program TEXT,"             \
    " collector TEXT NOT NULL, host TEXT, rank INTEGER, rank_count INTEGER);"                      \
    "CREATE TABLE kernels(id INTEGER NOT NULL UNIQUE, symbol TEXT, name TEXT, arch TEXT,"          \
    " device TEXT, origin TEXT NOT NULL, counted_on TEXT NOT NULL);"                               \
    "CREATE TABLE sites(id INTEGER PRIMARY KEY, kernel INTEGER NOT NULL, file TEXT, line INTEGER," \
    " column INTEGER, function TEXT, offset INTEGER NOT NULL, space TEXT NOT NULL,"                \
    " access TEXT NOT NULL, operation TEXT NOT NULL, bytes INTEGER);"                              \
    "CREATE TABLE launches(process INTEGER, number INTEGER, kernel INTEGER NOT NULL,"              \
    " kernel_number INTEGER NOT NULL, tally INTEGER NOT NULL, grid_x INTEGER, grid_y INTEGER,"     \
    " grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER, ranges TEXT,"             \
    " PRIMARY KEY(process, number)) WITHOUT ROWID;"                                                \
    "CREATE TABLE counts(tally INTEGER, site INTEGER, requests INTEGER NOT NULL,"                  \
    " transactions INTEGER NOT NULL, ideal INTEGER NOT NULL, worst_waste INTEGER,"                 \
    " worst_lanes INTEGER, worst_addresses BLOB, PRIMARY KEY(tally, site)) WITHOUT ROWID;"         \
    "CREATE TABLE allocations(id INTEGER PRIMARY KEY, process INTEGER NOT NULL,"                   \
    " number INTEGER NOT NULL, address INTEGER NOT NULL, size INTEGER NOT NULL, kind TEXT, name "  \
    "TEXT);"                                                                                       \
    "CREATE TABLE pages(tally INTEGER, allocation INTEGER, page INTEGER, reads INTEGER NOT NULL,"  \
    " writes INTEGER NOT NULL, PRIMARY KEY(tally, allocation, page)) WITHOUT ROWID;"               \
    "CREATE TABLE blocks(id INTEGER PRIMARY KEY, kernel INTEGER NOT NULL, function TEXT,"          \
    " number INTEGER NOT NULL, file TEXT, first_line INTEGER, last_line INTEGER, opcodes TEXT,"    \
    " flops INTEGER);"                                                                             \
    "CREATE TABLE block_counts(tally INTEGER, block INTEGER, executions INTEGER NOT NULL,"         \
    " lanes INTEGER NOT NULL, cycles INTEGER, PRIMARY KEY(tally, block)) WITHOUT ROWID;"           \
    "CREATE TABLE placements(tally INTEGER, unit INTEGER, thread_blocks INTEGER,"                  \
    " waves INTEGER NOT NULL, PRIMARY KEY(tally, unit)) WITHOUT ROWID;"                            \
    "CREATE TABLE request_log(process INTEGER NOT NULL, launch INTEGER NOT NULL,"                  \
    " requests INTEGER NOT NULL, chunk BLOB NOT NULL);"                                            \
    "CREATE INDEX request_log_by_launch ON request_log(process, launch);"                          \
    "CREATE TABLE timings(process INTEGER, launch INTEGER, start INTEGER, end INTEGER,"            \
    " device INTEGER, stream INTEGER, graph INTEGER, registers INTEGER, shared_bytes INTEGER,"     \
    " local_bytes INTEGER, PRIMARY KEY(process, launch)) WITHOUT ROWID;"                           \
    "CREATE TABLE copies(process INTEGER NOT NULL, start INTEGER, end INTEGER, device INTEGER,"    \
    " stream INTEGER, kind TEXT NOT NULL, bytes INTEGER, ranges TEXT);"                            \
    "CREATE TABLE spans(process INTEGER NOT NULL, thread INTEGER, start INTEGER NOT NULL,"         \
    " end INTEGER NOT NULL, name TEXT);"                                                           \
    "CREATE TABLE counters(process INTEGER, launch INTEGER, name TEXT, value REAL NOT NULL,"       \
    " method TEXT NOT NULL, PRIMARY KEY(process, launch, name)) WITHOUT ROWID;"                    \
    "CREATE TABLE device_facts(process INTEGER, name TEXT, value REAL NOT NULL,"                   \
    " PRIMARY KEY(process, name)) WITHOUT ROWID;"                                                  \
    "CREATE TABLE instructions(id INTEGER PRIMARY KEY, kernel INTEGER NOT NULL, code INTEGER,"     \
    " function TEXT, offset INTEGER, file TEXT, line INTEGER, text TEXT, label TEXT);"             \
    "CREATE TABLE stalls(process INTEGER, launch INTEGER, instruction INTEGER, reason TEXT,"       \
    " samples INTEGER, cycles INTEGER, PRIMARY KEY(process, launch, instruction, reason))"         \
    " WITHOUT ROWID;"                                                                              \
    "CREATE TABLE executions(process INTEGER, launch INTEGER, instruction INTEGER,"                \
    " waves INTEGER NOT NULL, lanes INTEGER, PRIMARY KEY(process, launch, instruction))"           \
    " WITHOUT ROWID;"                                                                              \
    "CREATE TABLE cpu_functions(id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL,"   \
    " object TEXT, file TEXT, line INTEGER);"                                                      \
    "CREATE TABLE cpu_frames(place INTEGER, depth INTEGER, function INTEGER NOT NULL, file TEXT,"  \
    " line INTEGER, PRIMARY KEY(place, depth)) WITHOUT ROWID;"                                     \
    "CREATE TABLE cpu_stacks(id INTEGER PRIMARY KEY, caller INTEGER, place INTEGER NOT NULL,"      \
    " samples INTEGER NOT NULL);"                                                                  \
    "CREATE TABLE cpu_events(place INTEGER, counter TEXT, samples INTEGER NOT NULL,"               \
    " events INTEGER NOT NULL, PRIMARY KEY(place, counter)) WITHOUT ROWID;"                        \
    "CREATE TABLE cpu_threads(id INTEGER PRIMARY KEY, process_id INTEGER, thread_id INTEGER,"      \
    " name TEXT, samples INTEGER NOT NULL, rank INTEGER, rank_count INTEGER);"                     \
    "CREATE TABLE cpu_counters(name TEXT PRIMARY KEY, total INTEGER, reason TEXT)"                 \
    " WITHOUT ROWID;"                                                                              \
    "CREATE TABLE notes(kind TEXT NOT NULL, kernel INTEGER NOT NULL, text TEXT NOT NULL,"          \
    " UNIQUE(kind, kernel, text));"                                                                \
    "CREATE TABLE sources(file TEXT PRIMARY KEY, text BLOB);"

#endif
