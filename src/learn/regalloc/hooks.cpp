#include "learn/plugin/plugin.hpp"

const kernhone::Policy kernhone::regalloc_policy = {"regalloc", nullptr, nullptr};
