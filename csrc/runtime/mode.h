/* Every formula assumes rounding to nearest, subnormals, and no traps. Other libraries may leave
 * a thread in another mode. Reading it is quick, and writing it is not. */
#pragma once
#include "../simd/float_mode.h"
#include <stdbool.h>

/* Being out of line, it keeps the compiler from moving arithmetic past it. */
void fa_write_mode(uint32_t mode);

static inline bool is_default_mode(uint32_t mode) {
    return (mode & ~(uint32_t)STATUS_BITS) == DEFAULT_MODE;
}

/* Returns what fa_restore_mode needs. */
static inline uint32_t fa_enter_default_mode(void) {
    uint32_t mode = read_mode();
    if (!is_default_mode(mode)) fa_write_mode(DEFAULT_MODE);
    return mode;
}

static inline void fa_restore_mode(uint32_t mode) {
    if (!is_default_mode(mode)) fa_write_mode(mode);
}
