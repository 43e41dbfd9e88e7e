# cython: language_level=3, freethreading_compatible=True, auto_pickle=False
# cython: boundscheck=False, wraparound=False, always_allow_keywords=False, infer_types=True
"""The bridge to the C kernels: what every call does, from its arguments to its results."""
cimport cython
cimport native as c
cimport numpy as cnp
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsUnsignedLongLongMask
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, fabs, frexp, isfinite, signbit
from libc.stdint cimport int8_t, int16_t, intptr_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

import math
import numbers
import operator
import sys
import time

import numpy as np

cnp.import_array()

# Every call
include "dtypes.pxi"
include "parameters.pxi"
include "memory.pxi"
include "cache.pxi"
include "program.pxi"
include "function.pxi"
include "run.pxi"
include "refusals.pxi"
include "layouts.pxi"

# A fused function's call
include "fuse/forms.pxi"
include "fuse/plans.pxi"
include "fuse/page.pxi"
include "fuse/tape.pxi"
include "fuse/steps.pxi"
include "fuse/rows.pxi"
include "fuse/stand_in.pxi"
include "fuse/operands.pxi"
include "fuse/call.pxi"

MAX_THREADS = c.FA_MAX_THREADS
if not c.fa_backend_name(0):
    raise ImportError("fastact was built for one back end alone, which this CPU cannot run")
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


def in_default_mode(function, /, *arguments, **named):
    """For Python's arithmetic on parameters."""
    cdef uint32_t mode = c.fa_enter_default_mode()
    try:
        return function(*arguments, **named)
    finally:
        c.fa_restore_mode(mode)
