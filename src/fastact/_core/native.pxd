# The C library, and the parts of NumPy's and CPython's C APIs that Cython's declarations leave out.
cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from libc.stdint cimport int16_t, intptr_t, uint32_t, uint64_t

cdef extern from "fastact.h" nogil:
    ctypedef enum fa_format:
        FA_FLOAT16, FA_BFLOAT16, FA_FLOAT32, FA_FLOAT64, FA_BOOL, FA_INT8, FA_UINT8, FA_KEEP
    enum:
        FA_MAX_ARITY, FA_MAX_PARAMETERS, FA_MAX_DIMS, FA_MAX_INPUTS, FA_MAX_OUTPUTS
        FA_MAX_THREADS, FA_NONE, FA_PREVIOUS, FA_MAX_LINKS, FA_COSTLY, FA_HAD_MASK

    ctypedef struct fa_array:
        char *data
        const intptr_t *strides
        fa_format format, rounding
        bint swapped, misaligned, reduced

    ctypedef struct fa_values:
        fa_array array
        int ndim
        const intptr_t *shape

    ctypedef enum fa_mask_content:
        FA_ZEROS, FA_ONES, FA_BOTH_FLAGS, FA_TERMS

    ctypedef struct fa_call:
        int ndim
        const intptr_t *shape
        const fa_array *arrays
        const fa_array *where
        uint64_t row_axes
        fa_format computing
        const double *parameters
        const double *numbers
        int row_outputs

    ctypedef struct fa_step:
        int16_t kernel, addend, factor, target, parameters
        bint divides
        int16_t sources[FA_MAX_ARITY]

    ctypedef struct fa_program:
        int input_count, constant_count, register_count, number_count, step_count, output_count
        fa_step *steps
        int16_t results[FA_MAX_OUTPUTS]
        size_t cost

    ctypedef struct fa_kernel_info:
        const char *name
        int arity, cost

    ctypedef struct fa_link_info:
        int kernel, arity, position

    const fa_link_info *fa_links
    const fa_kernel_info *fa_elementwise_info
    const fa_kernel_info *fa_row_info
    const char *fa_check_program(fa_program *)
    bint fa_run_program(const fa_program *, const fa_call *)
    bint fa_run_rows(int, const fa_call *)
    bint fa_find_stray_class(const fa_values *, size_t, double, uint64_t, size_t *)
    fa_mask_content fa_survey_mask(const fa_values *)
    double fa_round_to(fa_format, double)
    const char *fa_backend_name(int)
    void fa_use_backend(int)
    int fastact_get_num_threads()
    void fastact_set_num_threads(int)

cdef extern from "runtime/mode.h" nogil:
    uint32_t fa_enter_default_mode()
    void fa_restore_mode(uint32_t)

cdef extern from "numpy/arrayobject.h":
    ctypedef struct NpyIter:
        pass
    enum:
        NPY_ITER_MULTI_INDEX, NPY_ITER_ZEROSIZE_OK, NPY_ITER_REDUCE_OK, NPY_ITER_COPY_IF_OVERLAP
        NPY_ITER_DONT_NEGATE_STRIDES, NPY_ITER_READONLY, NPY_ITER_READWRITE, NPY_ITER_WRITEONLY
        NPY_ITER_ALLOCATE, NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE
    NpyIter *iterate "NpyIter_MultiNew"(
        int, cnp.PyArrayObject **, cnp.npy_uint32, cnp.NPY_ORDER, cnp.NPY_CASTING,
        cnp.npy_uint32 *, cnp.PyArray_Descr **) except NULL
    int NpyIter_Deallocate(NpyIter *) except 0
    int NpyIter_GetNDim(NpyIter *)
    int NpyIter_GetShape(NpyIter *, cnp.npy_intp *) except 0
    cnp.npy_intp NpyIter_GetIterSize(NpyIter *)
    cnp.npy_intp *NpyIter_GetAxisStrideArray(NpyIter *, int) except NULL
    cnp.PyArrayObject **NpyIter_GetOperandArray(NpyIter *)
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject *, cnp.PyArray_Descr *stolen_dtype, int, cnp.npy_intp *, cnp.npy_intp *,
        void *, int, PyObject *)
    object PyArray_Scalar(void *, cnp.dtype, PyObject *)
    object PyArray_IntTupleFromIntp(int, cnp.npy_intp *)

cdef extern from "Python.h":
    """
    /* Cython gives a class no way to take its arguments without a tuple and a dict, which would
     * double the time of a small call. */
    static void enable_vectorcall(PyObject *instance, void *field) {
        Py_TYPE(instance)->tp_vectorcall_offset = (char *)field - (char *)instance;
        Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void enable_vectorcall(object instance, void *field)
    object PyVectorcall_Call(object, tuple, dict)
    long PyLong_AsLongAndOverflow(object, int *)
    Py_ssize_t PyVectorcall_NARGS(size_t)
