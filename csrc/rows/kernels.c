/* Makes a kernel of each row op in ops.def. Compiled as elementwise/kernels.c is. */
#include "cross_entropy.h"
#include "norm_gradients.h"
#include "reductions.h"
#include "special.h"

#define KERNEL(name, arity, cost, traits)
#define ROW(name, arity, cost, traits)                                                             \
    static void name##_kernel(const fa_row_batch *batch) { for_each_panel(batch, name##_row); }
#include "../ops.def"

fa_row_kernel *const OWN_NAME(fa_row_kernels)[] = {
#define KERNEL(name, arity, cost, traits)
#define ROW(name, arity, cost, traits) name##_kernel,
#include "../ops.def"
};
