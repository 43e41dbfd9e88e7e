/* setup.py runs this through the preprocessor, and reads the words that begin with "fact_". */
#include "runtime/backends.h"

#define FACT(name) fact_##name,
enum {
#if defined(__GNUC__) && !defined(__clang__)
    fact_gcc,
#endif
#ifdef __MINGW64__
    fact_mingw,
#endif
    BACKENDS(FACT)
};
