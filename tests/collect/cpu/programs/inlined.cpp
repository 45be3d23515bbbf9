#include <algorithm>
#include <vector>

#include "burn.h"

namespace physics {

template <int Order> __attribute__((always_inline)) inline void innermost(double seconds) {
    BURN(seconds); // the hot line
}

__attribute__((always_inline)) inline void between(double seconds) {
    innermost<2>(seconds); // the inner call
}

OWN_FRAME void step(double seconds) {
    between(seconds); // the outer call
}

OWN_FRAME void search(const std::vector<int> &values) {
    for (double end = thread_seconds() + 0.05; thread_seconds() < end;) {
        auto found = std::count(values.begin(), values.end(), 7); // the library's call
        __asm__ volatile("" : : "r"(found) : "memory");
    }
}

} // namespace physics

int main(int count, char **) {
    physics::step(0.1 * count);
    physics::search(std::vector<int>(200000, count));
}
