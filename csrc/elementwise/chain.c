/* Any number of cheap steps in one loop. The value passes from each link to the next in registers,
 * and all their arrays stream through memory together. runtime/chains.h makes the links.
 *
 * Each kind of link ends in a jump of its own, which nearly always goes the same way. One switch
 * for all of them is mispredicted, but compilers other than GCC and Clang have nothing else. */
#include "../kernels.h"
#include "../ops/arithmetic.h"
#include "../ops/conditions.h"
#include "../ops/piecewise.h"
#include "../simd/formats.h"

/* Two vecs at a time, to halve the share of the jumps. */
typedef struct {
    vec first, second;
} block;
_Static_assert(FA_BLOCK_BYTES % sizeof(block) == 0, "the runtime pads its buffers to this");

INLINE real *place_of(fa_operand operand, size_t offset) {
    return (real *)(operand.data + (offset & operand.mask));
}

INLINE block read_block(fa_operand operand, size_t offset) {
    return (block){load(place_of(operand, offset)), load(place_of(operand, offset) + LANES)};
}

INLINE block read_constant(fa_operand operand) {
    vec constant = splat(*(const real *)operand.data);
    return (block){constant, constant};
}

INLINE void write_block(real *to, block value) {
    store(to, value.first), store(to + LANES, value.second);
}

INLINE void write_narrow(const fa_link *l, size_t offset, block value) {
    const fa_format format = (fa_format)l->other.mask;
    const size_t size = fa_size_of(format);
    char *to = l->last.data + offset / sizeof(real) * size;
    if (format >= FA_BOOL)
        store_integers(format, to, value.first),
            store_integers(format, to + LANES * size, value.second);
    else
        store_as(format, to, value.first), store_as(format, to + LANES * size, value.second);
}

#define SOURCES_1_0(half) value.half
#define SOURCES_2_0(half) value.half, last.half
#define SOURCES_2_1(half) last.half, value.half
#define SOURCES_3_0(half) value.half, other.half, last.half
#define SOURCES_3_1(half) other.half, value.half, last.half
#define SOURCES_3_2(half) other.half, last.half, value.half

#define APPLY(name, arity, position, reading_last)                                                 \
    {                                                                                              \
        const double *given = (const double *)l->other.data;                                       \
        const double p[] = {arity == 1 ? given[0] : 0, arity == 1 ? given[1] : 0,                  \
                            [IS_BUSY] = true};                                                     \
        block other = arity > 2 ? read_block(l->other, offset) : value;                            \
        block last = arity > 1 ? reading_last : value;                                             \
        (void)other, (void)last;                                                                   \
        value = (block){name##_formula(SOURCES_##arity##_##position(first), p),                    \
                        name##_formula(SOURCES_##arity##_##position(second), p)};                  \
    }

#ifdef __GNUC__
#define KIND(kind) at_##kind
#define GO_TO_NEXT goto * (++l)->address
#else
#define KIND(kind) case FA_##kind
#define GO_TO_NEXT goto next
#endif

/* Loads are what a chain runs short of, so a constant has kinds of its own. */
void OWN_NAME(fa_chain)(fa_link *links, size_t count) {
    const fa_operand head = links->last;
    const fa_link *const first = links, *l = first;
    size_t offset = 0;
    block value = read_block(head, offset);
#ifdef __GNUC__
    static const void *const addresses[] = {
        &&at_LOAD,         &&at_STORE,  &&at_STORE_UNCACHED,
        &&at_STORE_NARROW, &&at_REPEAT, &&at_STORE_AND_REPEAT,
#define LINK(name, arity, position) &&at_##name##_##position, &&at_##name##_##position##_CONSTANT,
#include "links.def"
    };
    for (bool is_last = false; !is_last; links++) {
        is_last = links->kind == FA_REPEAT || links->kind == FA_STORE_AND_REPEAT;
        links->address = addresses[links->kind];
    }
    GO_TO_NEXT;
#else
next:
    switch ((++l)->kind)
#endif
    /* clang-format off */
    {
#define LINK(name, arity, position)                                                                \
    KIND(name##_##position##_CONSTANT):                                                            \
        if (arity > 1) { APPLY(name, arity, position, read_constant(l->last)) GO_TO_NEXT; }        \
    KIND(name##_##position):                                                                       \
        APPLY(name, arity, position, read_block(l->last, offset))                                  \
        GO_TO_NEXT;
#include "links.def"
    KIND(LOAD):
        value = read_block(l->last, offset);
        GO_TO_NEXT;
    KIND(STORE):
        write_block(place_of(l->last, offset), value);
        GO_TO_NEXT;
    KIND(STORE_UNCACHED):
        store_uncached(place_of(l->last, offset), value.first);
        store_uncached(place_of(l->last, offset) + LANES, value.second);
        GO_TO_NEXT;
    KIND(STORE_NARROW):
        write_narrow(l, offset, value);
        GO_TO_NEXT;
    KIND(STORE_AND_REPEAT):
        write_block(place_of(l->last, offset), value);
    KIND(REPEAT):
        if ((offset += sizeof(block)) == count * sizeof(real)) return;
        value = read_block(head, offset), l = first;
        GO_TO_NEXT;
    }
    /* clang-format on */
}
