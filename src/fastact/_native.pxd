# The C library, and the parts of NumPy's C API that its own declarations leave out.
cimport numpy as cnp
from libc.stdint cimport intptr_t

cdef extern from "fastact.h" nogil:
    ctypedef enum fa_format:
        FA_FLOAT16, FA_BFLOAT16, FA_FLOAT32, FA_FLOAT64, FA_BOOL
    enum:
        FA_MAX_INPUTS, FA_MAX_PARAMETERS, FA_MAX_STEPS, FA_MAX_DIMS, FA_MAX_THREADS, FA_PREVIOUS
        FA_MAX_OPERANDS, FA_BRIEF

    ctypedef struct fa_array:
        char *data
        fa_format format
        int ndim
        const intptr_t *shape
        const intptr_t *strides

    ctypedef struct fa_step:
        int kernel
        int arguments[FA_MAX_INPUTS]

    ctypedef struct fa_program:
        int input_count, step_count
        fa_step steps[FA_MAX_STEPS]

    ctypedef struct fa_kernel_info:
        const char *name
        int arity

    const fa_kernel_info *fa_elementwise_info
    const fa_kernel_info *fa_row_info
    void fa_map(const fa_program *, const double *, const fa_array *, const fa_array *, bint)
    void fa_map_flat(const fa_program *, const double *, char **, char *, fa_format, size_t)
    void fa_sum(const fa_program *, const double *, const fa_array *, const fa_array *, bint)
    bint fa_rows(int, double, const fa_array *, const fa_array *)
    double fa_round_to(fa_format, double)
    const char *fa_backend_name(int)
    void fa_use_backend(int)
    int fastact_get_num_threads()
    void fastact_set_num_threads(int)

cdef extern from "numpy/arrayobject.h":
    ctypedef struct NpyIter:
        pass
    enum:
        NPY_ITER_MULTI_INDEX, NPY_ITER_ZEROSIZE_OK, NPY_ITER_REDUCE_OK, NPY_ITER_COPY_IF_OVERLAP
        NPY_ITER_DONT_NEGATE_STRIDES, NPY_ITER_READONLY, NPY_ITER_WRITEONLY, NPY_ITER_READWRITE
        NPY_ITER_ALLOCATE, NPY_ITER_NO_BROADCAST, NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE
    NpyIter *iterate "NpyIter_MultiNew"(
        int, cnp.PyArrayObject **, cnp.npy_uint32, cnp.NPY_ORDER, cnp.NPY_CASTING,
        cnp.npy_uint32 *, cnp.PyArray_Descr **) except NULL
    int NpyIter_Deallocate(NpyIter *) except 0
    int NpyIter_RemoveAxis(NpyIter *, int) except 0
    int NpyIter_RemoveMultiIndex(NpyIter *) except 0
    int NpyIter_GetNDim(NpyIter *)
    int NpyIter_GetShape(NpyIter *, cnp.npy_intp *) except 0
    cnp.npy_intp NpyIter_GetIterSize(NpyIter *)
    cnp.npy_intp *NpyIter_GetAxisStrideArray(NpyIter *, int) except NULL
    char **NpyIter_GetInitialDataPtrArray(NpyIter *)
    cnp.PyArrayObject **NpyIter_GetOperandArray(NpyIter *)
    object PyArray_NewLikeArray(cnp.ndarray, cnp.NPY_ORDER, cnp.PyArray_Descr *, int)

cdef extern from "numpy/ufuncobject.h" nogil:
    void PyUFunc_clearfperr()
