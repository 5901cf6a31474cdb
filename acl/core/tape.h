/* Arithmetic on sizes, as Python does it. A tape records it once and replays it for other sizes. */
#ifndef ACL_TAPE_H
#define ACL_TAPE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef union {
    int64_t whole;
    double real;
} tape_value;

/* From TAPE_REAL on, the same operations take reals. */
enum {
    TAPE_ADD,
    TAPE_SUBTRACT,
    TAPE_MULTIPLY,
    TAPE_FLOOR_DIVIDE,
    TAPE_MODULO,
    TAPE_MINIMUM,
    TAPE_MAXIMUM,
    TAPE_EQUAL,
    TAPE_UNEQUAL,
    TAPE_LESS,
    TAPE_LESS_EQUAL,
    TAPE_DIVIDE,
    TAPE_SQRT,
    TAPE_TO_SINGLE,
    TAPE_CONVERT, /* Into the other kind; a real rounds down. */
    TAPE_SELECT,
    TAPE_GUARD, /* The operand must have the bits that it had when it was recorded. */
    TAPE_REAL = 32
};

/* Each is the number of a value. */
typedef struct {
    int op, result, a, b, condition;
} tape_instruction;

static inline double tape_real_modulo(double a, double b) {
    const double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline double tape_real_quotient(double a, double b) {
    const double rest = fmod(a, b), near = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    return near == 0 ? copysign(0, a / b) : floor(near) + (near - floor(near) > 0.5);
}

/* False if a guard fails, or where Python would raise or need more than 64 bits. */
static inline bool tape_step(tape_instruction step, tape_value *values) {
    const int64_t a = values[step.a].whole, b = values[step.b].whole;
    const double x = values[step.a].real, y = values[step.b].real;
    tape_value *const result = &values[step.result];
    switch (step.op) {
    case TAPE_GUARD: return a == b;
    case TAPE_ADD: return !__builtin_add_overflow(a, b, &result->whole);
    case TAPE_SUBTRACT: return !__builtin_sub_overflow(a, b, &result->whole);
    case TAPE_MULTIPLY: return !__builtin_mul_overflow(a, b, &result->whole);
    case TAPE_FLOOR_DIVIDE:
    case TAPE_MODULO: {
        if (b == 0 || (b == -1 && a == INT64_MIN)) return false;
        const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
        result->whole =
            step.op == TAPE_MODULO ? a % b + was_rounded_up * b : a / b - was_rounded_up;
        return true;
    }
    case TAPE_MINIMUM: result->whole = b < a ? b : a; return true;
    case TAPE_MAXIMUM: result->whole = b > a ? b : a; return true;
    case TAPE_EQUAL: result->whole = a == b; return true;
    case TAPE_UNEQUAL: result->whole = a != b; return true;
    case TAPE_LESS: result->whole = a < b; return true;
    case TAPE_LESS_EQUAL: result->whole = a <= b; return true;
    case TAPE_CONVERT: result->real = (double)a; return true;
    case TAPE_SELECT:
    case TAPE_REAL + TAPE_SELECT: result->whole = values[step.condition].whole ? a : b; return true;
    case TAPE_REAL + TAPE_ADD: result->real = x + y; return true;
    case TAPE_REAL + TAPE_SUBTRACT: result->real = x - y; return true;
    case TAPE_REAL + TAPE_MULTIPLY: result->real = x * y; return true;
    case TAPE_REAL + TAPE_DIVIDE: result->real = x / y; return y != 0;
    case TAPE_REAL + TAPE_MODULO: result->real = tape_real_modulo(x, y); return y != 0;
    case TAPE_REAL + TAPE_FLOOR_DIVIDE: result->real = tape_real_quotient(x, y); return y != 0;
    case TAPE_REAL + TAPE_MINIMUM: result->real = y < x ? y : x; return true;
    case TAPE_REAL + TAPE_MAXIMUM: result->real = y > x ? y : x; return true;
    case TAPE_REAL + TAPE_EQUAL: result->whole = x == y; return true;
    case TAPE_REAL + TAPE_UNEQUAL: result->whole = x != y; return true;
    case TAPE_REAL + TAPE_LESS: result->whole = x < y; return true;
    case TAPE_REAL + TAPE_LESS_EQUAL: result->whole = x <= y; return true;
    case TAPE_REAL + TAPE_SQRT: result->real = sqrt(x); return x >= 0;
    case TAPE_REAL + TAPE_TO_SINGLE: result->real = (float)x; return true;
    case TAPE_REAL + TAPE_CONVERT:
        if (!(fabs(x) < 0x1p63)) return false;
        result->whole = (int64_t)floor(x);
        return true;
    }
    return false;
}

/* How many instructions succeed. */
static inline int tape_run(const tape_instruction *code, int length, tape_value *values) {
    int done = 0;
    while (done < length && tape_step(code[done], values)) done++;
    return done;
}

#endif
