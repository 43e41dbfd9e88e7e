/* Moves values without computing. These are plain loops, which the compiler vectorises for each
 * back end, as it is given the flags of elementwise/kernels.c. */
#include "casts.h"
#include "copies.h"

const fa_moves OWN_NAME(fa_moves) = {copy, weave, unweave, cast_in, cast_out};
