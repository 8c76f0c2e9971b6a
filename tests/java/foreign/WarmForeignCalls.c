#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>

typedef struct { double real; long whole; } Mixed;
typedef struct { float a, b, c; } Floats;
typedef struct { char letters[21]; } Odd;

signed char negate(signed char value) { return -value; }
bool is_odd(unsigned short value) { return value & 1; }
Mixed swap(Mixed mixed) { return (Mixed) {mixed.whole, mixed.real}; }
Floats rotate(Floats floats) { return (Floats) {floats.b, floats.c, floats.a}; }
Odd shift(Odd odd, int by) { for (int at = 0; at < 21; at++) odd.letters[at] += by + at; return odd; }
int set_errno(int value) { errno = value; return -value; }
void twice(int *numbers, int count) { while (count--) numbers[count] *= 2; }

double many(int a, double b, long c, float d, short e, double f, long g, float h, signed char i, double j, long k, float l,
            int m, double n, short o, float p, double q, float r) {
    double all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r}, sum = 0;
    for (int at = 0; at < 18; at++) sum = sum * 2 + all[at];
    return sum;
}

double total(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--) sum += va_arg(list, double);
    va_end(list);
    return sum;
}

double call_back(double (*function)(signed char, long, float, short, int, int, int, int, double), int value) {
    return function(-value, 1L << 40, 0.5f, -value, 1, 2, 3, -4, 0.25) + 1;
}
