// Exceptions that pass through repeated code, templates and destructors.
extern "C" int printf(const char *format, ...);

int destroyed;

struct Guard {
    int weight;
    ~Guard() {
        destroyed = destroyed * 3 + weight;
    }
};

[[gnu::noinline]] int check(int value, int limit) {
    if (value > limit) throw value;
    return value;
}

template <int Step> [[gnu::noinline]] int climb(int *path, int height) {
    Guard guard{Step};
    path[0] += check(height + path[1], 40);
    path[1] += check(height + path[2], 50);
    path[2] ^= check(height + path[0], 60);
    return climb<Step % 3 + 1>(path, height + Step);
}

int main() {
    for (int start = 0; start < 3; start++) {
        int path[3] = {start, 1, 2};
        try {
            climb<1>(path, start);
        } catch (int height) {
            printf("%d %d\n", height, destroyed);
        }
    }
}
