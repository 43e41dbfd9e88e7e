/* A function of one 8-bit or 16-bit value, as a table of its results. */
#pragma once
#include "evaluate.h"

/* 0, unless the call has such a function and a table pays for `count` elements a thread. */
size_t fa_table_bytes(const fa_program *program, const fa_call *call, size_t count);

/* It spoils the evaluation's walk. */
void fa_fill_table(const evaluation *e, char *table);

/* Stands in for fa_evaluate. */
void fa_look_up(const evaluation *e, const workspace *w, const char *table, size_t index,
                size_t count);
