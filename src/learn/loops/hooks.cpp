#include "learn/plugin/plugin.hpp"

const kernhone::Policy kernhone::loops_policy = {"loops", nullptr, nullptr};
