/* A function of one 16-bit value, as a table of its results. */
#pragma once
#include "evaluate.h"

enum { TABLE_ENTRIES = 1 << 16, TABLE_BYTES = TABLE_ENTRIES * sizeof(uint16_t) };

/* Whether the call has such a function, and a table pays for `count` elements a thread. */
bool fa_table_pays(const fa_program *program, const fa_call *call, size_t count);

/* It spoils the evaluation's walk. */
void fa_fill_table(const evaluation *e, uint16_t *table);

/* Stands in for fa_evaluate. */
void fa_look_up(const evaluation *e, const workspace *w, const uint16_t *table, size_t index,
                size_t count);
