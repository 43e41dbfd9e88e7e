/* The vector type that every formula is written in, and the contract that back ends keep.
 *
 * A back end defines the types `reg` and `reg_mask`, and `reg_<name>` for each primitive here.
 * A `vec` is REGS registers and each primitive goes over all of them, so a formula's
 * instructions come out interleaved, and its constants and range checks are shared.
 *
 * Arithmetic is IEEE 754, rounded once, hence the same bits on every back end. Where a macro
 * takes a vec, a plain number will do. */
#pragma once

#define BACKEND_HEADER(name) QUOTED(name.h)
#define QUOTED(text) #text
#include BACKEND_HEADER(FA_BACKEND)

/* A name that is this compilation's own, such as fa_kernels_avx2_32. */
#define OWN_NAME(name) NAME_FOR(name, FA_BACKEND, FA_BITS)
#define NAME_FOR(name, backend, bits) JOINED(name, backend, bits)
#define JOINED(name, backend, bits) name##_##backend##_##bits

#ifdef UNTUNED
enum { IS_TUNED = false };
#else
enum { IS_TUNED = true };
#endif

enum { REG_LANES = sizeof(reg) / sizeof(real), LANES = REGS * REG_LANES };
_Static_assert(REGS == 1 || REGS == 2 || REGS == 4, "EACH_REG and FOLD_REGS spell these out");

typedef struct {
    reg regs[REGS];
} vec;

typedef struct {
    reg_mask regs[REGS];
} mask;

/* clang-format off */
#define FOR_REG(index, statement) { const int i = index; statement; }
#if REGS == 1
#define EACH_REG(statement) FOR_REG(0, statement)
#define FOLD_REGS(combine, x) x.regs[0]
#elif REGS == 2
#define EACH_REG(statement) FOR_REG(0, statement) FOR_REG(1, statement)
#define FOLD_REGS(combine, x) combine(x.regs[0], x.regs[1])
#else
#define EACH_REG(statement) \
    FOR_REG(0, statement) FOR_REG(1, statement) FOR_REG(2, statement) FOR_REG(3, statement)
#define FOLD_REGS(combine, x) combine(combine(x.regs[0], x.regs[2]), combine(x.regs[1], x.regs[3]))
#endif
#define RETURN_EACH(type, value) { type result; EACH_REG(result.regs[i] = value) return result; }
#define UNARY(type, name) INLINE type name(vec x) RETURN_EACH(type, reg_##name(x.regs[i]))
#define BINARY(type, name) \
    INLINE type vec_##name(vec a, vec b) RETURN_EACH(type, reg_##name(a.regs[i], b.regs[i]))
#define TERNARY(name) \
    INLINE vec vec_##name(vec a, vec b, vec c) \
        RETURN_EACH(vec, reg_##name(a.regs[i], b.regs[i], c.regs[i]))

INLINE vec splat(double x) RETURN_EACH(vec, reg_splat((real)x))
INLINE vec splat_bits(real_bits bits) RETURN_EACH(vec, reg_splat(real_of(bits)))
INLINE vec same_vec(vec x) { return x; }
#define VEC(x) _Generic((x), vec: same_vec, default: splat)(x)

/* Memory needs the alignment of one value; for an uncached store, that of a register. */
INLINE vec load(const real *from) RETURN_EACH(vec, reg_load(from + i * REG_LANES))
INLINE mask load_is_false(const uint8_t *from)
    RETURN_EACH(mask, reg_load_is_false(from + i * REG_LANES))
INLINE void store(real *to, vec x) { EACH_REG(reg_store(to + i * REG_LANES, x.regs[i])) }
INLINE void store_uncached(real *to, vec x) {
    EACH_REG(reg_store_uncached(to + i * REG_LANES, x.regs[i]))
}

BINARY(vec, add) BINARY(vec, sub) BINARY(vec, mul) BINARY(vec, divide) UNARY(vec, square_root)
UNARY(vec, round_down) UNARY(vec, round_up) UNARY(vec, round_even)
#define add(a, b) vec_add(VEC(a), VEC(b))
#define sub(a, b) vec_sub(VEC(a), VEC(b))
#define mul(a, b) vec_mul(VEC(a), VEC(b))
#define divide(a, b) vec_divide(VEC(a), VEC(b))

/* a b + c, a b - c and c - a b. Formulas rely on the product being exact. */
TERNARY(mul_add) TERNARY(mul_sub) TERNARY(neg_mul_add)
#define mul_add(a, b, c) vec_mul_add(VEC(a), VEC(b), VEC(c))
#define mul_sub(a, b, c) vec_mul_sub(VEC(a), VEC(b), VEC(c))
#define neg_mul_add(a, b, c) vec_neg_mul_add(VEC(a), VEC(b), VEC(c))

/* For where an exact product is a nicety. Only a target without FMA goes without. */
#ifndef EMULATES_FMA
#define reg_loose_mul_add reg_mul_add
#endif
TERNARY(loose_mul_add)
#define loose_mul_add(a, b, c) vec_loose_mul_add(VEC(a), VEC(b), VEC(c))

/* A NaN x stays NaN. Back ends may differ if the bound is NaN, and on the sign of the zero
 * that at_least(-0, +0) and at_most(+0, -0) give. */
BINARY(vec, at_least) BINARY(vec, at_most)
#define at_least(x, bound) vec_at_least(VEC(x), VEC(bound))
#define at_most(x, bound) vec_at_most(VEC(x), VEC(bound))

/* The lanes' bits as integers. Sums wrap, and shifts bring in zeros. */
BINARY(vec, and_bits) BINARY(vec, or_bits) BINARY(vec, xor_bits)
BINARY(vec, add_bits) BINARY(vec, sub_bits)
INLINE vec shift_left(vec x, int by) RETURN_EACH(vec, reg_shift_left(x.regs[i], by))
INLINE vec shift_right(vec x, int by) RETURN_EACH(vec, reg_shift_right(x.regs[i], by))
/* The signed integer as a float. Its lowest FRACTION_BITS are 0. */
UNARY(vec, from_integer)
#define and_bits(a, b) vec_and_bits(VEC(a), VEC(b))
#define or_bits(a, b) vec_or_bits(VEC(a), VEC(b))
#define xor_bits(a, b) vec_xor_bits(VEC(a), VEC(b))
#define add_bits(a, b) vec_add_bits(VEC(a), VEC(b))
#define sub_bits(a, b) vec_sub_bits(VEC(a), VEC(b))

/* A comparison with NaN is false. bits_greater compares the bits as signed integers. */
BINARY(mask, less) BINARY(mask, less_equal) BINARY(mask, equal) BINARY(mask, bits_greater)
UNARY(mask, is_nan)
#define less(a, b) vec_less(VEC(a), VEC(b))
#define less_equal(a, b) vec_less_equal(VEC(a), VEC(b))
#define greater(a, b) less(b, a)
#define greater_equal(a, b) less_equal(b, a)
#define equal(a, b) vec_equal(VEC(a), VEC(b))
#define bits_greater(a, b) vec_bits_greater(VEC(a), VEC(b))

INLINE mask either(mask a, mask b) RETURN_EACH(mask, reg_either(a.regs[i], b.regs[i]))
INLINE bool any(mask m) { return reg_any(FOLD_REGS(reg_either, m)); }
INLINE vec vec_where(mask m, vec a, vec b)
    RETURN_EACH(vec, reg_where(m.regs[i], a.regs[i], b.regs[i]))
INLINE vec vec_zero_where(mask m, vec x) RETURN_EACH(vec, reg_zero_where(m.regs[i], x.regs[i]))
/* a where the first argument's sign bit is set, else b. */
TERNARY(where_sign)
#define where_sign(x, a, b) vec_where_sign(x, VEC(a), VEC(b))
#define where(m, a, b) vec_where(m, VEC(a), VEC(b))
#define zero_where(m, x) vec_zero_where(m, VEC(x))

/* To share work between two ways of getting the same bits. What is not used is not computed. */
INLINE vec first_register_from(vec first, vec others)
    RETURN_EACH(vec, (i ? others : first).regs[i])

INLINE real first_lane(vec x) {
    real lanes[REG_LANES];
    reg_store(lanes, x.regs[0]);
    return lanes[0];
}

/* The sum adds the upper half of the lanes onto the lower, again and again. */
INLINE real sum_of_lanes(vec x) { return reg_sum(FOLD_REGS(reg_add, x)); }
INLINE real max_of_lanes(vec x) { return reg_max(FOLD_REGS(reg_at_least, x)); }

#if FA_BITS == 32
/* The entry that the lowest three bits of each lane choose. TABLE_OF arranges the entries' bits. */
#ifndef TABLE_OF
#define TABLE_OF(...) {__VA_ARGS__}
#endif
INLINE vec look_up(const real_bits table[8], vec index)
    RETURN_EACH(vec, reg_look_up(table, index.regs[i]))

/* The lowest 16 bits of each lane, as integers of OFFSET_BITS. reg_store_lower_halves is optional. */
#ifdef HAS_NARROWING_STORE
enum { OFFSET_BITS = 16 };
INLINE void store_offsets(real *to, vec x) {
    EACH_REG(reg_store_lower_halves((uint16_t *)to + i * REG_LANES, x.regs[i]))
}
#else
enum { OFFSET_BITS = 32 };
INLINE void store_offsets(real *to, vec x) { store(to, and_bits(x, splat_bits(0xffff))); }
#endif

/* Each lane has a row of four values. */
INLINE void load_columns(const real *const rows[LANES], vec columns[4]) {
    reg own[4];
    EACH_REG(reg_load_columns(rows + i * REG_LANES, own);
             UNROLLED for (int k = 0; k < 4; k++) columns[k].regs[i] = own[k])
}
#endif

/* Optional, for float32: reg_load_integers(from, size, is_signed) converts a register's worth of
 * integers of 1 or 2 bytes. regs_store_integers(to, size, regs) stores the low bytes of a vec's
 * values, rounded toward zero. Those are in range, or NaN, which gives 0. */

/* Optional: x 2^floor(exponent). */
#ifdef HAS_SCALE_INSTRUCTION
BINARY(vec, scale)
#endif
/* clang-format on */

/* True if any lane is NaN or larger in size than the limit, and sometimes if several are near
 * it. Short of an instruction for this, a sum of squares is the cheapest test. */
INLINE bool may_exceed(vec x, double limit) {
#ifdef HAS_RANGE_INSTRUCTION
    _Static_assert(REGS == 2, "the instruction takes two registers");
    return regs_exceed(x.regs[0], x.regs[1], (real)(limit < 0 ? -limit : limit));
#else
    reg squares = reg_mul(x.regs[0], x.regs[0]);
    UNROLLED
    for (int i = 1; i < REGS; i++) squares = reg_loose_mul_add(x.regs[i], x.regs[i], squares);
    real most = (real)(limit * limit);
    return !reg_all(reg_less(squares, reg_splat(most < SMALLEST_NORMAL ? 0 : most)));
#endif
}

/* Asks for a vec's worth of cache lines. Any address is harmless. */
INLINE void prefetch(uintptr_t address) {
    UNROLLED
    for (size_t line = 0; line < sizeof(vec); line += 64)
        prefetch_line((const void *)(address + line));
}
