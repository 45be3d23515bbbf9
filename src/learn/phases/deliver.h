// Writes an outcome to files. They are written in place, so either may be a device or a pipe.
#ifndef KERNHONE_LEARN_PHASES_DELIVER_H
#define KERNHONE_LEARN_PHASES_DELIVER_H

#include "learn/phases/job.h"

// By the ending: .ll, .bc, .s or .ptx, and an object for any other.
enum product product_of_path(const char *path);

bool deliver_code(const struct job *job, const struct outcome *outcome, const char *path,
                  struct error *error);

// The document that docs/schema/opt.schema.json describes.
bool deliver_report(const struct job *job, const struct outcome *outcome, const char *file,
                    const char *path, struct error *error);

#endif
