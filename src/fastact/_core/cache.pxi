# What Python has worked out once, found again by a few bytes without making an object of them.

cdef enum:
    RECENT_ENTRIES = 16


@cython.no_gc
cdef class Cached:
    cdef bytes key


@cython.final
cdef class Cache:
    """It forgets everything when its keys pass a number of bytes."""

    cdef list recent  # by a hash of the key
    cdef dict entries
    cdef Py_ssize_t size, capacity

    def __init__(self, Py_ssize_t capacity):
        self.recent, self.entries, self.capacity = [None] * RECENT_ENTRIES, {}, capacity

    cdef inline Cached get(self, const void *words, Py_ssize_t size):
        """The size is a multiple of 8."""
        cdef uint64_t word, mixed = 0
        cdef Py_ssize_t k
        for k in range(0, size, 8):
            memcpy(&word, <const char *>words + k, 8)
            mixed = (mixed + word) * 0x9E3779B97F4A7C15ULL
        k = (mixed >> 60) % RECENT_ENTRIES
        cdef Cached found = <Cached>self.recent[k]
        if found is None or len(found.key) != size or memcmp(<const char *>found.key, words, size):
            found = self.recent[k] = self.entries.get((<const char *>words)[:size])
        return found

    cdef Cached put(self, bytes key, Cached value):
        if self.size > self.capacity:
            self.entries.clear()
            self.size = 0
        self.size += len(key)
        value.key, self.entries[key] = key, value
        return value
