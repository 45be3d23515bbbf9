#ifndef KERNHONE_LEARN_EMBED_EMBED_H
#define KERNHONE_LEARN_EMBED_EMBED_H

#include "base/text.h"
#include "kernhone/embed.h"

#define LARGEST_IR_BYTES ((size_t)2 << 30)

// kernhone_embed__buffer without its copy. With `may_lack_function`, a module that does not have
// the options' function gives no rows, and no error.
struct kernhone_vectors *embed_contents(const struct kernhone_vocabulary *vocabulary,
                                        const char *name, const struct text *contents,
                                        const struct kernhone_embed_options *options,
                                        bool may_lack_function, struct kernhone_error *error);

#endif
