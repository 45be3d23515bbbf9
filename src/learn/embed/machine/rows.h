#ifndef KERNHONE_LEARN_EMBED_MACHINE_ROWS_H
#define KERNHONE_LEARN_EMBED_MACHINE_ROWS_H

#include "base/text.h"
#include "kernhone/embed.h"

// As embed_contents, for the machine instructions that the module becomes. Every sum is plain.
struct kernhone_vectors *machine_embed_contents(const struct kernhone_vocabulary *vocabulary,
                                                const char *name, const struct text *contents,
                                                const struct kernhone_embed_options *options,
                                                bool may_lack_function,
                                                struct kernhone_error *error);

#endif
