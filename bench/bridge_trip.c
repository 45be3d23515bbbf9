// The timed loops of bridge_trip.py. Each prints its median round trip in microseconds.
//
//     ask RUNNER TRIPS FEATURES ACTIONS   chooses an action through the bridge
//     send BASE TRIPS FILE                sends the frame in FILE, and reads the reply: no bridge
//     echo BASE FILE                      the bare peer: answers every frame with the one in FILE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kernhone/bridge.h"

enum { MOST_TRIPS = 100000, MOST_FEATURES = 100000, MOST_BYTES = 1 << 22 };
static char outgoing[MOST_BYTES], incoming[MOST_BYTES];
static double times[MOST_TRIPS];

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s\n", what);
    exit(1);
}

static size_t number(const char *word, size_t most) {
    size_t value = strtoul(word, NULL, 10);
    require(value > 0 && value <= most, "a number is out of range");
    return value;
}

static double microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int compare(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void print_median(size_t trips) {
    qsort(times, trips, sizeof *times, compare);
    printf("%.3f\n", times[trips / 2]);
}

static int open_file(const char *base, const char *suffix, int mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s%s", base, suffix);
    int descriptor = open(path, mode);
    require(descriptor >= 0, path);
    return descriptor;
}

static size_t load_frame(const char *path) {
    ssize_t size = read(open_file(path, "", O_RDONLY), outgoing, sizeof outgoing);
    require(size > 0, path);
    return (size_t)size;
}

static bool read_frame(int descriptor) {
    uint64_t size = 0;
    for (size_t received = 0; received < 8 + size;) {
        ssize_t count = read(descriptor, incoming + received, sizeof incoming - received);
        if (count <= 0) return false;
        if ((received += (size_t)count) >= 8) memcpy(&size, incoming, 8);
    }
    return true;
}

static void ask(const char *runner, size_t trips, size_t feature_count, size_t action_count) {
    static float embedding[MOST_FEATURES];
    for (size_t at = 0; at < feature_count; at++) embedding[at] = (float)(drand48() * 20 - 10);
    struct kernhone_error error;
    struct kernhone_bridge *bridge = kernhone_bridge__open(runner, &error);
    require(bridge, error.message);
    for (size_t trip = 0, action; trip < trips; trip++) {
        double start = microseconds();
        kernhone_bridge__put(bridge, "embedding", KERNHONE_FLOAT32, embedding, feature_count);
        require(kernhone_bridge__choose(bridge, NULL, action_count, NULL, &action, NULL, &error),
                error.message);
        times[trip] = microseconds() - start;
    }
    kernhone_bridge__close(bridge);
    print_median(trips);
}

static void send_frames(const char *base, size_t trips, size_t size) {
    int in = open_file(base, ".in", O_RDONLY), out = open_file(base, ".out", O_WRONLY);
    for (size_t trip = 0; trip < trips; trip++) {
        double start = microseconds();
        require(write(out, outgoing, size) == (ssize_t)size && read_frame(in), "the peer is gone");
        times[trip] = microseconds() - start;
    }
    print_median(trips);
}

static void echo(const char *base, size_t size) {
    int in = open_file(base, ".in", O_WRONLY), out = open_file(base, ".out", O_RDONLY);
    while (read_frame(out)) require(write(in, outgoing, size) == (ssize_t)size, "cannot answer");
}

int main(int count, char **words) {
    if (count == 6 && strcmp(words[1], "ask") == 0)
        ask(words[2], number(words[3], MOST_TRIPS), number(words[4], MOST_FEATURES),
            number(words[5], MOST_FEATURES));
    else if (count == 5 && strcmp(words[1], "send") == 0)
        send_frames(words[2], number(words[3], MOST_TRIPS), load_frame(words[4]));
    else if (count == 4 && strcmp(words[1], "echo") == 0)
        echo(words[2], load_frame(words[3]));
    else
        require(false, "bridge_trip.py runs this program");
    return 0;
}
