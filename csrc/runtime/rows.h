#pragma once
#include "../fastact.h"

/* One after another. False, with the outputs untouched, if memory runs out. */
bool fa_run_passes(const fa_pass *passes, int count);
