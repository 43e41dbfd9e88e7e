/* Which back ends this CPU can run, and which is in use. */
#include "dispatch.h"
#include "backends.h"
#include "mode.h"

const fa_kernel_info fa_elementwise_info[] = {
#define KERNEL(name, arity, cost, traits) {#name, arity, cost, traits},
#define ROW(name, arity, cost, traits)
#include "../ops.def"
    {NULL, 0, 0, 0},
};

const fa_kernel_info fa_row_info[] = {
#define KERNEL(name, arity, cost, traits)
#define ROW(name, arity, cost, traits) {#name, arity, cost, traits},
#include "../ops.def"
    {NULL, 0, 0, 0},
};

const fa_link_info fa_links[] = {
#define LINK(name, arity, position) {FA_KERNEL_##name, arity, position},
#include "../elementwise/links.def"
    {0, 0, 0},
};

static inline bool always(void) { return true; }
#define cpu_runs_neon always
#define cpu_runs_portable always

#if defined(__x86_64__) || defined(_M_X64)
#include "../simd/x86_features.h"
#endif

#define DECLARE(name) extern const fa_kernels fa_kernels_##name##_32, fa_kernels_##name##_64;
BACKENDS(DECLARE)

typedef struct {
    const char *name;
    bool (*runs_here)(void);
    const fa_kernels *float32, *float64;
} backend;

#define DESCRIBE(name) {#name, cpu_runs_##name, &fa_kernels_##name##_32, &fa_kernels_##name##_64},
static const backend backends[] = {BACKENDS(DESCRIBE)};
static const backend *active;

static const backend *usable(int rank) {
    for (size_t k = 0; k < sizeof backends / sizeof *backends; k++)
        if (backends[k].runs_here() && rank-- == 0) return &backends[k];
    return NULL;
}

const char *fa_backend_name(int rank) {
    const backend *found = usable(rank);
    return found ? found->name : NULL;
}

void fa_use_backend(int rank) {
    const backend *chosen = usable(rank);
    const uint32_t mode = fa_enter_default_mode();
    chosen->float32->prepare();
    fa_restore_mode(mode);
    active = chosen;
}

const fa_kernels *fa_kernels_for(fa_format format) {
    return format == FA_FLOAT64 ? active->float64 : active->float32;
}
