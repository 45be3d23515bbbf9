// One loop for each kind of decision. The tests know them by their functions' names.
float a[4096], b[4096], c[4096], d[4096];

void chain(void) {
    for (int i = 1; i < 4096; i++) {
        a[i] = a[i - 1] + b[i];
        c[i] = b[i] / d[i] + d[i] / (b[i] + 2);
    }
}

void backward(void) {
    for (int i = 1; i < 4095; i++) {
        a[i] = b[i - 1] + c[i];
        b[i] = b[i + 1] * d[i];
    }
}

void pointers(float *p, float *q, const float *r, int n) {
    for (int i = 1; i < n; i++) {
        p[i] = p[i - 1] + r[i];
        q[i] = 1 / r[i] + r[i] / (r[i] + 2);
    }
}

void easy(void) {
    for (int i = 0; i < 4096; i++) {
        a[i] = b[i] + 1;
        c[i] = d[i] * 2;
    }
}

void cycle(void) {
    for (int i = 1; i < 4096; i++) {
        a[i] = b[i - 1] * 3;
        b[i] = a[i - 1] + a[i];
    }
}

__attribute__((weak)) void note(int value) {
    (void)value;
}

void calls(void) {
    for (int i = 1; i < 4096; i++) {
        a[i] = a[i - 1] + b[i];
        note(i);
    }
}

int early(void) {
    for (int i = 1; i < 4096; i++) {
        a[i] = a[i - 1] + b[i];
        if (c[i] < 0) return i;
        d[i] = 1 / b[i];
    }
    return 0;
}

void marked(void) {
#pragma clang loop distribute(disable)
    for (int i = 1; i < 4095; i++) {
        a[i] = b[i - 1] + c[i];
        b[i] = b[i + 1] * d[i];
    }
}

static void fill(void) {
    for (int i = 0; i < 4096; i++)
        a[i] = (float)(i % 7), b[i] = (float)(i % 5 + 1), c[i] = (float)(i % 3), d[i] = 0.5f;
}

int printf(const char *, ...);

static void show(void) {
    double sum = 0;
    for (int i = 0; i < 4096; i++) sum = sum * 0.999 + a[i] + 2 * b[i] + 3 * c[i] + 4 * d[i];
    printf("%a\n", sum);
    fill();
}

void (*volatile through_pointers)(float *, float *, const float *, int) = pointers;

int main(void) {
    fill();
    chain(), show();
    backward(), show();
    for (int gap = -70; gap <= 70; gap++)
        through_pointers(a + 100, a + 100 + gap, b, 300 + gap), show();
    for (int gap = -70; gap <= 70; gap++) through_pointers(a, b + 100 + gap, b + 100, 300), show();
}
