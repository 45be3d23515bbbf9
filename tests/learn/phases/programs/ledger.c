// A small interpreter and its accounts: loops, switches and repeated code, with no library. It
// prints a checksum. With -DBARE it needs no C library either, and runs on Arm under qemu.
#include <stdint.h>

struct account {
    int32_t balance, limit;
    uint16_t moves, flags;
    char name[12];
};

struct account accounts[16];
uint32_t checksum = 2166136261u;

__attribute__((noinline)) void note(const char *what, uint32_t value) {
    for (; *what; what++) checksum = (checksum ^ (uint8_t)*what) * 16777619u;
    checksum = (checksum << 5 | checksum >> 27) + value;
}

#define MOVE(kind, change, flag)                                                                   \
    int kind(struct account *account, int32_t amount) {                                            \
        note(#kind, (uint32_t)account->balance * 3 + account->moves);                              \
        note("limit", (uint32_t)account->limit ^ account->flags);                                  \
        if (amount > account->limit) return note("refused", (uint32_t)amount), 0;                  \
        account->balance = (account->balance + (change)) & 0xfffff;                                \
        account->moves++;                                                                          \
        account->flags ^= (flag);                                                                  \
        note(account->name, (uint32_t)account->balance);                                           \
        return 1;                                                                                  \
    }

MOVE(deposit, amount, 1)
MOVE(withdraw, -amount, 2)
MOVE(charge, -(amount >> 2) - 1, 4)
MOVE(reward, (amount >> 3) + 7, 8)

void sort_accounts(int count) {
    for (int next = 1; next < count; next++)
        for (int at = next; at > 0 && accounts[at - 1].balance > accounts[at].balance; at--) {
            int32_t balance = accounts[at].balance;
            accounts[at].balance = accounts[at - 1].balance;
            accounts[at - 1].balance = balance;
        }
}

uint32_t spread(int count) {
    uint32_t sum = 0;
    for (int first = 0; first < count; first++)
        for (int second = 0; second < first; second++)
            sum += (uint32_t)(accounts[first].balance - accounts[second].balance) / 10;
    return sum;
}

void run(uint32_t state, int steps) {
    while (steps--) {
        state = state * 1664525u + 1013904223u;
        struct account *account = &accounts[state >> 28];
        int32_t amount = (int32_t)(state >> 8 & 1023);
        switch (state >> 20 & 7) {
        case 0: deposit(account, amount); break;
        case 1: withdraw(account, amount); break;
        case 2: charge(account, amount); break;
        case 3: reward(account, amount); break;
        case 4: sort_accounts(amount & 15); break;
        case 5: account->limit = amount; break;
        case 6: account->name[amount & 7] = (char)('a' + (amount >> 6)); break;
        default: note("spread", spread(amount & 15));
        }
    }
}

static void print(const char *text, long length);

int main(void) {
    run(1, 5000);
    char digits[9];
    for (int at = 0; at < 8; at++) digits[at] = "0123456789abcdef"[checksum >> (28 - 4 * at) & 15];
    digits[8] = '\n';
    print(digits, 9);
    return 0;
}

#ifdef BARE
static void call_linux(long call, long first, const char *second, long third) {
#ifdef __aarch64__
    __asm__ volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; svc 0" ::"r"(call),
                     "r"(first), "r"(second), "r"(third)
                     : "x8", "x0", "x1", "x2", "memory");
#else
    __asm__ volatile("mov ip, r7; mov r7, %0; mov r0, %1; mov r1, %2; mov r2, %3; svc 0; mov r7, ip"
                     :
                     : "h"(call), "h"(first), "h"(second), "h"(third)
                     : "ip", "r0", "r1", "r2", "memory");
#endif
}

static void print(const char *text, long length) {
    call_linux(sizeof(long) == 8 ? 64 : 4, 1, text, length);
}

void _start(void) {
    call_linux(sizeof(long) == 8 ? 93 : 1, main(), 0, 0);
}
#else
long write(int file, const void *bytes, unsigned long size);

static void print(const char *text, long length) {
    write(1, text, (unsigned long)length);
}
#endif
