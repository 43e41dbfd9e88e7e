#pragma once
#include "table.h"

/* Runs a program that sums nothing. False if memory runs out. */
bool fa_map(const fa_program *program, const fa_call *call);

/* Some elements of a walk that has begun, on the calling thread. The table may be null. */
void fa_map_range(const evaluation *e, const table *t, size_t index, size_t end, int thread);

/* For a call of so many elements. */
bool fa_should_prefetch(const evaluation *e, size_t count);
