#include "arguments.cu"
