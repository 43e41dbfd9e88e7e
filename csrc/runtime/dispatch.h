#pragma once
#include "../kernels.h"

/* The back end's kernels that store this format. */
const fa_kernels *fa_kernels_for(fa_format format);
