// Functions with more live values than either target has registers.
int printf(const char *, ...);

#define EIGHT(DO, row)                                                                             \
    DO(row##0) DO(row##1) DO(row##2) DO(row##3) DO(row##4) DO(row##5) DO(row##6) DO(row##7)
#define EACH(DO) EIGHT(DO, 0) EIGHT(DO, 01) EIGHT(DO, 02) EIGHT(DO, 03) EIGHT(DO, 04)
#define LOAD(at) unsigned long v##at = state[at];
#define STORE(at) state[at] = v##at;
#define STIR(at) v##at = v##at * 3 + (sum ^= v##at >> 3);
#define APART __attribute__((noinline))

unsigned long state[40];
volatile unsigned long sink;

APART void touch(unsigned long value) {
    sink = value;
}

APART unsigned long straight(unsigned long sum) {
    EACH(LOAD)
    touch(sum);
    EACH(STIR)
    EACH(STORE)
    return sum;
}

APART unsigned long phases(unsigned long sum, int count) {
    EACH(LOAD)
    for (int round = 0; round < count; round++) {
        for (unsigned long at = 0; at < (sum & 7); at++) {
            EIGHT(STIR, 0) EIGHT(STIR, 01)
        }
        if (sum % 3 == 0) touch(v020);
        for (unsigned long at = 0; at < (sum & 3); at++) {
            EIGHT(STIR, 02) EIGHT(STIR, 03)
        }
        if (sum & 16) {
            EIGHT(STIR, 04)
        }
    }
    EACH(STORE)
    return sum;
}

APART unsigned long interpret(unsigned long sum, const char *code) {
    static const void *const steps[] = {&&end, &&first, &&second, &&call};
    EACH(LOAD)
    goto *steps[*code++ & 3];
first:
    EIGHT(STIR, 0) EIGHT(STIR, 03) goto *steps[*code++ & 3];
second:
    EIGHT(STIR, 01) EIGHT(STIR, 02) __asm__ volatile("" : "+r"(v00), "+r"(v041) : "r"(v020));
    goto *steps[*code++ & 3];
call:
    touch(sum);
    EIGHT(STIR, 04)
    goto *steps[*code++ & 3];
end:
    EACH(STORE)
    return sum;
}

#define LOAD_REAL(at) double r##at = (double)(state[at] & 255);
#define STIR_REAL(at) r##at = r##at / 2 + (total = total / 4 - r##at);
#define ADD_REAL(at) total += r##at;

APART double reals(double total, int count) {
    EACH(LOAD_REAL)
    for (int round = 0; round < count; round++) {
        EIGHT(STIR_REAL, 0) EIGHT(STIR_REAL, 02) if (round % 4 == 0) {
            touch((unsigned long)round);
            EIGHT(STIR_REAL, 01) EIGHT(STIR_REAL, 04)
        }
    }
    EACH(ADD_REAL)
    return total;
}

int main(void) {
    for (unsigned long at = 0; at < 40; at++) state[at] = at * 0x9e3779b97f4a7c15;
    for (unsigned long seed = 1; seed < 20; seed++) {
        printf("%lx\n", straight(seed));
        printf("%lx\n", phases(seed, (int)seed));
        printf("%lx\n", interpret(seed, &"12331221312113"[seed % 9]));
        printf("%a\n", reals((double)seed, (int)seed));
    }
    return 0;
}
