/* The one way to reduce across boxes, and so across threads. Each box leaves its own results in a
 * slot, and the slots are added to the totals in order, in double precision. */
#pragma once
#include "layout.h"

typedef struct {
    int kernel; /* a reduction, or else a norm's gradient, which has highs and lows */
    fa_format computing;
    uint64_t axes;         /* those along which its result has one value */
    const intptr_t *shape; /* of its stage */
    const fa_array *result;
    size_t capacity;    /* the most results that a box has, with room for whole vectors */
    size_t slot_offset; /* there, each of the kernel's results has that capacity */
    double *totals;
    double terms; /* how many each total has had so far */
} tally;

/* How many arrays it needs in a slot, and in its totals. */
int fa_parts_of(const tally *t);
int fa_totals_of(const tally *t);

/* A box's results, of so many terms each. */
void fa_add_to_totals(tally *t, const char *slot, size_t count, size_t terms);

/* And starts afresh. */
void fa_write_totals(tally *t, const layout *to, size_t count);
