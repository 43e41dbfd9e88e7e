#include "mode.h"

void fa_write_mode(uint32_t mode) { write_mode(mode); }
