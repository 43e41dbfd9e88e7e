# The C library, and the parts of NumPy's and CPython's C APIs that Cython's declarations leave out.
cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from libc.stdint cimport int16_t, intptr_t, uint8_t, uint32_t, uint64_t

cdef extern from "fastact.h" nogil:
    ctypedef enum fa_format:
        FA_FLOAT16, FA_BFLOAT16, FA_FLOAT32, FA_FLOAT64, FA_BOOL, FA_KEEP
        FA_INT8, FA_INT16, FA_INT32, FA_INT64, FA_UINT8, FA_UINT16, FA_UINT64
    enum:
        FA_MAX_ARITY, FA_MAX_PARAMETERS, FA_MAX_DIMS, FA_MAX_INPUTS, FA_MAX_OUTPUTS
        FA_MAX_THREADS, FA_NONE, FA_PREVIOUS, FA_MAX_LINKS, FA_COSTLY, FA_PLAIN, FA_HAD_MASK
        FA_MAX_STAGES, FA_MAX_LOCALS

    ctypedef struct fa_array:
        char *data
        const intptr_t *strides
        fa_format format, rounding
        bint swapped, misaligned, reduced
        uint8_t local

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

    ctypedef struct fa_stage:
        const fa_program *program
        uint32_t wanted
        int row_kernel
        fa_call call

    ctypedef struct fa_pass:
        int ndim
        const intptr_t *shape
        uint64_t whole_axes
        const fa_stage *stages
        int stage_count

    ctypedef struct fa_kernel_info:
        const char *name
        int arity, cost, traits

    ctypedef struct fa_link_info:
        int kernel, arity, position

    const fa_link_info *fa_links
    const fa_kernel_info *fa_elementwise_info
    const fa_kernel_info *fa_row_info
    const char *fa_check_program(fa_program *)
    bint fa_run_program(const fa_program *, const fa_call *)
    bint fa_run_rows(int, const fa_call *)
    bint fa_run_pass(const fa_pass *)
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
    PyTypeObject PyArray_Type
    bint PyArray_CheckAnyScalarExact(object)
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
    object PyObject_Vectorcall(object, PyObject **, size_t, PyObject *)
    long PyLong_AsLongAndOverflow(object, int *)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    Py_ssize_t Py_REFCNT(PyObject *)
    int PyObject_GenericSetAttr(object, object, object) except -1

cdef extern from "<stdatomic.h>":
    """
    /* Python's locks would double the cost of recording a step. */
    typedef atomic_ulong Owner;
    static inline unsigned long claim(Owner *owner, unsigned long thread) {
        unsigned long holder = 0;
        atomic_compare_exchange_strong(owner, &holder, thread);
        return holder;
    }
    static inline void release(Owner *owner) {
        atomic_store_explicit(owner, 0, memory_order_release);
    }
    typedef void *_Atomic Spare;
    static inline void *exchange(Spare *spare, void *other) {
        return atomic_exchange(spare, other);
    }
    """
    ctypedef void *Spare
    void *exchange(Spare *, void *)
    ctypedef struct Owner:
        pass
    unsigned long claim(Owner *, unsigned long)  # the thread that holds it already, or 0
    void release(Owner *)
