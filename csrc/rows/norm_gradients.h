/* The norms' gradients. With z the standard row and g = dy weight,
 *
 *   dx = (g - mean(g) - z mean(g z)) / sqrt(variance + eps)
 *
 * Only layer_norm has the first mean. A unit norm has a sum for the second, and none at all where
 * eps stands in for the length. dweight and dbias are dy z and dy, summed over the rows. */
#pragma once
#include "across.h"
#include "norms.h"

/* Further row values. The root's reciprocal is SLOPE times SLOPE_SCALING, and may not fit alone. */
enum { MEAN_G = NORM_VALUES, MEAN_GZ, SLOPE, SLOPE_SCALING, NORM_GRADIENT_VALUES };
_Static_assert((int)NORM_GRADIENT_VALUES <= FA_ROW_VALUES, "the runtime makes room for these");

INLINE vec g_at(const line *l, size_t i) {
    return has(l, WEIGHT) ? mul(dy_at(l, i), input(l, WEIGHT, i)) : dy_at(l, i);
}

INLINE vec g_times_standard(const line *l, size_t i) {
    prefetch_upcoming(l, RESULTS, i);
    return mul(g_at(l, i), standard(l, i));
}

INLINE vec dy_times_standard(const line *l, size_t i) {
    prefetch_upcoming(l, NEXT_DY, i);
    return mul(dy_at(l, i), standard(l, i));
}

INLINE vec norm_dx(const line *l, size_t i) {
    vec centred = sub(g_at(l, i), row_value(l, MEAN_G));
    vec projected = neg_mul_add(standard(l, i), row_value(l, MEAN_GZ), centred);
    return mul(mul(projected, row_value(l, SLOPE)), row_value(l, SLOPE_SCALING));
}

/* Two sums in one pass would not fit in AVX2's registers. */
SUMMING_PASS(sum_g, LIGHT, g_at, NOWHERE, FINITE_TERMS, MEAN_G)
SUMMING_PASS(sum_gz, LIGHT, g_times_standard, NOWHERE, FINITE_TERMS, MEAN_GZ)
ACROSS_ROWS_PASS(add_to_weight_and_bias, dy_times_standard, dy_at)
WRITING_PASS(write_norm_dx, norm_dx, OUT)

/* For a weight that is not shaped like a row, whose gradient is left to a program. */
static void find_statistics(panel *p, norm_kind kind) {
    static const int names[] = {
        [FA_SCALING] = SCALING, [FA_CENTRE] = CENTRE, [FA_DRIFT] = DRIFT, [FA_GAIN] = GAIN};
    standardize(p, kind);
    for (int k = 0; k < FA_STATISTICS; k++) write_per_row(p, k, names[k]);
}

static void layer_norm_statistics_row(panel *p) { find_statistics(p, LAYER_NORM); }
static void rms_norm_statistics_row(panel *p) { find_statistics(p, RMS_NORM); }

INLINE void find_slopes(const panel *p, size_t row, norm_kind kind) {
    vec variance = get(p, VARIANCE, row), slope = get(p, GAIN, row), scaling = get(p, SCALING, row);
    if (kind == LAYER_NORM) { /* scaling a huge constant row has wiped out its eps */
        slope = where(equal(variance, 0), divide(1, square_root(splat(p->parameter))), slope);
        scaling = where(equal(variance, 0), 1, scaling);
    }
    set(p, SLOPE, row, slope);
    set(p, SLOPE_SCALING, row, scaling);
}

OUT_OF_LINE void norm_gradient(panel *p, norm_kind kind) {
    const fa_row_batch *batch = p->batch;
    standardize(p, kind);
    if (kind == LAYER_NORM) run(p, &sum_g);
    run(p, &sum_gz);
    EACH_ROW_VEC (p, row) {
        vec g = kind == LAYER_NORM ? get(p, MEAN_G, row) : splat(0), gz = get(p, MEAN_GZ, row);
        mask bounded = less(square_root(get(p, VARIANCE, row)), get(p, EPS, row));
        set(p, MEAN_G, row, divide(g, (double)batch->length));
        set(p, MEAN_GZ, row,
            kind == UNIT_NORM ? zero_where(bounded, gz) : divide(gz, (double)batch->length));
        find_slopes(p, row, kind);
    }
    if (batch->sums[0].highs || batch->sums[1].highs) run(p, &add_to_weight_and_bias);
    run(p, &write_norm_dx);
}

static void layer_norm_grad_row(panel *p) { norm_gradient(p, LAYER_NORM); }
static void rms_norm_grad_row(panel *p) { norm_gradient(p, RMS_NORM); }
static void normalize_grad_row(panel *p) { norm_gradient(p, UNIT_NORM); }
