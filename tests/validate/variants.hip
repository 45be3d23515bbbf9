#include "variants.cu"
