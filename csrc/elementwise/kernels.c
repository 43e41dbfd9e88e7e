/* Makes a kernel of each elementwise op in ops.def. Compiled once per back end (FA_BACKEND) and
 * precision (FA_BITS), with that back end's own flags. */
#include "../ops/arithmetic.h"
#include "../ops/binary.h"
#include "../ops/conditions.h"
#include "../ops/exponential.h"
#include "../ops/gamma.h"
#include "../ops/gaussian.h"
#include "../ops/hyperbolic.h"
#include "../ops/logistic.h"
#include "../ops/piecewise.h"
#include "../ops/planar.h"
#include "../ops/power.h"
#include "../ops/probability.h"
#include "../ops/remainders.h"
#include "../ops/trigonometric.h"
#include "loops.h"

_Static_assert(FA_MAX_LANES % LANES == 0 && FA_VEC_BYTES % sizeof(vec) == 0,
               "the runtime pads its buffers to these");

#define KERNEL(name, arity, cost, traits) DEFINE_LOOP(name, arity, cost, traits)
#define ROW(name, arity, cost, traits)
#include "../ops.def"

static fa_elementwise_kernel *const elementwise_kernels[] = {
#define KERNEL(name, arity, cost, traits) name##_kernel,
#define ROW(name, arity, cost, traits)
#include "../ops.def"
};

extern fa_row_kernel *const OWN_NAME(fa_row_kernels)[];
extern void OWN_NAME(fa_chain)(fa_link *links, size_t count);
extern const fa_moves OWN_NAME(fa_moves);

/* In the costs of ops.def. With 512-bit registers, only the costliest are slower than a table. */
enum { TABLED_FROM = sizeof(reg) < 64 ? 0 : 600 };

const fa_kernels OWN_NAME(fa_kernels) = {
    .lanes = LANES,
    .tabled_from = TABLED_FROM,
    .elementwise = elementwise_kernels,
    .rows = OWN_NAME(fa_row_kernels),
    .moves = &OWN_NAME(fa_moves),
    .chain = OWN_NAME(fa_chain),
    .fence = store_fence,
    .prepare = BY_PRECISION(OWN_NAME(fa_fit_cubics), NULL),
};
