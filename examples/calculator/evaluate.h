#ifndef EVALUATE_H
#define EVALUATE_H

// Works out an expression of integers. Gives what is wrong with it, or NULL.
const char *evaluate(const char *text, long *value);

#endif
