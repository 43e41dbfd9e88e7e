/* A function of one 16-bit value, as a table of its results. */
#pragma once
#include "../fastact.h"

enum { TABLE_ENTRIES = 1 << 16 };

/* The program's results, by the bits of its one input, for the caller to free. Null if a table
 * would not pay for `count` elements a thread, or memory is short. */
uint16_t *fa_tabulate(const fa_program *program, const double *parameters, fa_format from,
                      fa_format to, size_t count, size_t cost);

/* `to` may be `from`, or lie behind it. */
void fa_look_up(uint16_t *to, const uint16_t *from, size_t count, const uint16_t *table);
