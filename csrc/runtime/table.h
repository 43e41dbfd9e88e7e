/* A function of one 8-bit or 16-bit value, as a table of its results. */
#pragma once
#include "evaluate.h"

typedef struct {
    int key; /* the input to look up, or FA_NONE for no table. The others are constants. */
    size_t bytes;
    char *entries;
} table;

/* One that pays for `count` elements a thread, if the excepted axes are taken an index at a time.
 */
table fa_plan_table(const fa_program *program, const fa_call *call, uint64_t excepted,
                    size_t count);

/* It spoils the evaluation's walk. */
void fa_fill_table(const evaluation *e, const table *t);

/* Stands in for fa_evaluate. */
void fa_look_up(const evaluation *e, const workspace *w, const table *t, size_t count);
