# cython: language_level=3, freethreading_compatible=True, auto_pickle=False
# cython: boundscheck=False, wraparound=False, always_allow_keywords=False
"""The bridge to the C kernels.

Its entry points take plain arrays only: exact ndarrays, aligned, in native byte order and of a
dtype that the kernels read. For anything else they return None, and the Python layer converts.
"""
cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport intptr_t
from libc.stdlib cimport llabs

from fastact cimport _native as c

import numbers
import re

import numpy as np

cnp.import_array()
cnp.import_umath()

include "_arrays.pxi"
include "_parameters.pxi"
include "_programs.pxi"
include "_ufunc_loop.pxi"

MAX_THREADS = c.FA_MAX_THREADS
c.fa_use_backend(0)


def backend_names():
    names = []
    while c.fa_backend_name(len(names)):
        names.append(c.fa_backend_name(len(names)).decode())
    return names


def use_backend(str name):
    c.fa_use_backend(backend_names().index(name))


def get_num_threads():
    return c.fastact_get_num_threads()


def set_num_threads(int count):
    c.fastact_set_num_threads(count)


cdef dict kernels_by_name(const c.fa_kernel_info *info):
    cdef int index = 0
    kernels = {}
    while info[index].name:
        kernels[info[index].name.decode()] = index
        index += 1
    return kernels


ELEMENTWISE_KERNELS = kernels_by_name(c.fa_elementwise_info)
ROW_KERNELS = kernels_by_name(c.fa_row_info)


def rows(str kernel, Parameters rules, tuple values, tuple inputs, out, axis):
    """Run a row op along one axis of inputs[0]. The other inputs broadcast to it, or are None.

    `out` may have length 1 on that axis only for logsumexp, which needs it given.
    """
    cdef int op = ROW_KERNELS[kernel], k, present = 0
    cdef int format = plain_format(inputs[0])
    cdef double[c.FA_MAX_PARAMETERS] parameters
    cdef c.fa_array[c.FA_MAX_INPUTS] views
    cdef bint done
    if not is_float(format) or type(axis) is not int or not accepts_output(out, format):
        return None
    cdef cnp.ndarray x = inputs[0]
    if not -x.ndim <= axis < x.ndim or not cnp.PyArray_SIZE(x):
        return None
    given = tuple([array for array in inputs if array is not None])
    for array in given:
        if not computes_with(plain_format(array), format):
            is_mask = array is inputs[1] and "softmax" in kernel
            if not is_mask or plain_format(array) != c.FA_BOOL:
                return None
    rules.parse(values, <c.fa_format>format, parameters)

    result = empty_like(x) if out is None else out
    cdef Alignment operands = Alignment()
    if not operands.align(given, result, x.descr, axis % x.ndim, kernel == "logsumexp"):
        return None
    for k in range(c.FA_MAX_INPUTS):
        views[k].data = NULL
        if k < len(inputs) and inputs[k] is not None:
            views[k] = operands.views[present]
            present += 1
    with nogil:
        done = c.fa_rows(op, parameters[0], views, &operands.views[present])
    operands.finish()
    if not done:
        raise MemoryError(f"{rules.owner}: no memory for a working copy of a row")
    return result
