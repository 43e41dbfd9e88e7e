# The record of one fused call, and the rules that keep its writes in NumPy's order:
#
# 1. A stand-in is a mutable handle to an immutable value, so writing to a pending one rebinds it.
#    If that shares its value with a view, both get their memory first.
# 2. A write to memory is put off. Other memory that may overlap it is used only after a flush.
# 3. A flush computes every pending value that is still alive, and then stores.
# 4. Memory that other code can reach may change unseen. A step on it takes a copy, or is computed
#    at once, and so is a write to it.

cdef enum:
    NOWHERE = -1
    WEAK_INT = FORMATS  # the types of Python's numbers follow the formats
    WEAK_FLOAT
    TYPES
    MOST_BYTES_COPIED = 1 << 20  # for one page, by rule 4
    MOST_ALONE = 2  # values of a page that are computed without the rest
    MOST_ALONE_IF_NARROW = 12
    MOST_ALONE_IF_HUGE = 64

cdef struct Operand:
    PyObject *array  # a stand-in of the tape, an ndarray from outside, or NULL for a number
    double number
    int type

cdef struct Step:
    int entry, format, computing
    int count  # of operands. Those of a cast after the first only lend their form.
    Operand[MOST_OPERANDS] operands
    const double *parameters  # or NULL
    bint in_c_order, gives_scalars
    uint64_t axes, added_axes  # those of a row op; or those that a reshape drops, and adds
    bint is_view

cdef object fusion = None  # the rest of fuse, in Python


def connect(module):
    global fusion
    fusion = module


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Tape:
    cdef Page page  # None once the call is over
    cdef c.Owner owner  # the body may pass its stand-ins to other threads
    cdef StandIn last_argument
    cdef bint has_exposed_argument, computes_at_once
    cdef public bint is_wide  # float32 steps are computed in float64
    cdef public bint is_symbolic  # there are no values and no shapes, so nothing can be computed
    cdef public object watcher  # None, or what is told of each hand-over and each flush
    cdef public object journal  # None, or what keeps the pages for a gradient
    cdef public object visitors  # None, or the arguments of other libraries

    def __init__(self):
        self.page = blank_page()

    @property
    def is_open(self):
        return self.page is not None

    cdef inline int lock(self) except -1:
        cdef unsigned long me = PyThread_get_thread_ident(), holder = c.claim(&self.owner, me)
        while holder:
            if holder == me:
                raise RuntimeError("fuse: an array was used while it was being computed")
            time.sleep(0)
            holder = c.claim(&self.owner, me)
        return 0

    cdef inline void unlock(self) noexcept:
        c.release(&self.owner)

    cpdef StandIn argument(self, cnp.ndarray array):
        """The same array gets the same stand-in, unless each is to have a gradient."""
        cdef StandIn x = self.last_argument
        for _ in range(32 if self.journal is None else 0):
            if x is None:
                break
            if x._array is array:
                return x
            x = x.previous_argument
        x = stand_in_for(self, array, None)
        x._is_argument, x.previous_argument, self.last_argument = True, self.last_argument, x
        return x

    def adopt(self, cnp.ndarray array, StandIn viewed=None):
        """A stand-in for an array that nothing else can reach, or for a view of one's memory."""
        return stand_in_for(self, array, viewed)

    cdef inline bint is_exposed(self, StandIn x) except -1:
        cdef StandIn root = x.origin()
        if root.exposures:
            return True
        cdef StandIn other = self.last_argument if self.has_exposed_argument else None
        while other is not None and root._is_argument:
            if other.exposures and may_overlap(other._array, x._array):
                return True
            other = other.previous_argument
        return False

    def flush(self, bint only_for_stores=False):
        """Returns whether it did."""
        self.lock()
        try:
            if self.page is None or only_for_stores and not self.page.store_count:
                return False
            self.turn_page(0)
            return True
        finally:
            self.unlock()

    cpdef compute(self, StandIn x, bint is_wanted_alone):
        """Gives a pending value its memory. The others may stay pending, and so be computed again,
        since storing them could be a waste. But not often, or a loop would take quadratic time."""
        cdef Page page = self.page
        cdef int most = 0
        self.lock()
        try:
            if page is None or x._array is not None:
                return
            if not x._is_shared and (self.journal is None or is_wanted_alone):
                most = MOST_ALONE_IF_NARROW if page.reads_narrow_data() else MOST_ALONE
                most *= is_wanted_alone and not page.store_count
                most = MOST_ALONE_IF_HUGE if page.has_huge_value() else most
            if page.lone_count >= most:
                self.turn_page(0)
            else:
                x._array, x._is_active = self.computed_alone(x.checked_node()), False
        finally:
            self.unlock()

    cdef cnp.ndarray computed_alone(self, int node):
        plan = self.page.plan_for_only(node)
        if self.watcher is not None:
            self.watcher.on_flush(plan, self.page.forms)
        return self.page.arrays_after(plan)[self.page.place_count]

    def flush_all_but(self, int unwanted):
        """For a gradient. If no more values than these are alive, the page is only recorded."""
        self.lock()
        try:
            self.turn_page(unwanted)
        finally:
            self.unlock()

    cdef int turn_page(self, int unwanted) except -1:
        cdef Page page = self.page
        cdef int size = page.add_results(page.needs_shapes or self.journal is not None)
        cdef bint computes = page.pending_count > unwanted or page.store_count
        self.computes_at_once = False
        if self.is_symbolic and not unwanted and computes:
            fusion.refuse_symbolic(self, "a function of this many steps or arrays")
        if self.journal is not None and (computes or unwanted):
            self.journal.record(page.as_record(size), computes)
        if not computes or self.is_symbolic:
            page.clear()
            return 0
        cdef Plan plan = page.plan_for(size)
        if self.watcher is not None:
            self.watcher.on_flush(plan, page.forms)
        return page.compute(plan)

    cpdef close(self, bint computes=True):
        self.lock()
        try:
            self.journal = None
            if computes:
                self.turn_page(0)
        finally:
            self.page.clear()
            give_back(self.page)
            self.page = self.watcher = self.visitors = None
            while self.last_argument is not None:
                x = self.last_argument
                self.last_argument, x.previous_argument = x.previous_argument, None
            self.unlock()

    cdef inline bint read_operand(self, Operand *operand, value) except -1:
        """False if no step can take it as it is."""
        operand.array = NULL
        if type(value) is StandIn:
            operand.array, operand.type = <PyObject *>value, (<StandIn>value).format
            if (<StandIn>value)._is_weak:
                operand.type = WEAK_FLOAT
            return (<StandIn>value)._tape is self and operand.type != UNSUPPORTED
        if type(value) is float:
            operand.number, operand.type = value, WEAK_FLOAT
            return True
        return read_outside_operand(operand, value)

    cdef StandIn record(self, Step *step, out):
        """The step's result, which is `out` unless that is None. None if NumPy must do the step,
        if only to say what is wrong with it."""
        cdef StandIn target = None
        if out is not None:
            target = out if type(out) is StandIn else outsider(self, out)
            if target._is_shared and target._array is None and target._tape is self:
                target._give_memory()
            if self.journal is not None and target._tape is self and target._array is not None:
                self.journal.before_store(target, self.is_active(step))
            if not self.can_write(target):
                return None
            if self.visitors is not None and target._array is not None:
                self.visitors.compute_pending()  # a container may have this memory
        self.lock()
        try:
            return self.record_in_turn(step, target) if self.page is not None else None
        finally:
            self.unlock()

    cdef bint can_write(self, StandIn target) except -1:
        if target._tape is not self or target.format == UNSUPPORTED or target._is_scalar:
            return False
        return target._array is None or (
            cnp.PyArray_ISWRITEABLE(target._array) and has_own_places(target._array)
            and not self.is_symbolic
        )

    cdef bint is_active(self, Step *step) except -1:
        for k in range(step.count if is_float(step.format) else 0):
            array = <object>step.operands[k].array if step.operands[k].array else None
            if type(array) is StandIn and (<StandIn>array).has_gradient():
                return True
        return False

    cdef inline StandIn record_in_turn(self, Step *step, StandIn target):
        cdef Page page = self.page
        cdef int[MOST_OPERANDS + 1] sources
        cdef int k, count = step.count, place = NOWHERE
        must_wait = page.store_count and self.meets_store(step, target)
        if must_wait or page.is_full(not self.is_symbolic):
            self.turn_page(0)
        if step.is_view and (<StandIn>step.operands[0].array)._array is not None:
            return None
        if target is not None and target._array is not None:
            self.computes_at_once = self.is_exposed(target)
        for k in range(count):
            sources[k] = self.node_of(&step.operands[k], step.entry in (MAXIMUM, MINIMUM))
        if target is not None:
            if target._array is not None:
                place = page.place_of(target, self.journal is not None)
            sources[count] = target.node if place == NOWHERE else page.places[place].load
        cdef int form = page.broadcast(sources, count + (target is not None), step.in_c_order)
        if form != NOWHERE and target is not None and not self.is_symbolic:
            fits = (<Form>page.forms[form]).shape_number == page.nodes[sources[count]].shape
            form = <int>page.nodes[sources[count]].form if fits else NOWHERE
        if step.entry == RESHAPE:
            form = page.reshaped(form, step.axes, step.added_axes)
        if form == NOWHERE:
            return None

        cdef int node = self.add_step(step, sources, form)
        if self.is_symbolic and (target is not None or step.entry == CAST and count > 1):
            node = page.like(node, sources[count - (target is None)])
        if step.is_view:
            target = self.view_of(<StandIn>step.operands[0].array, node)
        elif target is None:
            target = pending_stand_in(self, node, step.format)
            target._is_scalar = step.gives_scalars and not page.form_of(node).ndim
            page.pending[page.pending_count] = target
            page.pending_count += 1
        else:
            if step.format != target.format:
                node = page.cast(node, target.format, form)
            self.write(target, place, node)
        if self.computes_at_once:
            self.turn_page(0)
        return target

    cdef StandIn view_of(self, StandIn x, int node):
        cdef StandIn view = pending_stand_in(self, node, x.format)
        view.viewed, view.root = x, x.origin()
        view._is_shared = view.root._is_shared = True
        self.page.views.append(view)
        return view

    cdef inline int add_step(self, Step *step, int *sources, int form) except -1:
        cdef Page page = self.page
        cdef int detail = NOWHERE, computing = step.computing
        page.count_work(form)
        if step.entry == CAST:
            return page.cast(sources[0], step.format, form)
        if self.watcher is not None and step.format == c.FA_FLOAT64:
            for k in range(step.count):
                if step.operands[k].array and step.operands[k].type <= c.FA_FLOAT32:
                    self.watcher.on_widening(DTYPES[step.operands[k].type])
        if step.parameters:
            detail = page.slots_for(step.parameters, slots_of(step.entry))
        if self.is_wide and computing == c.FA_FLOAT32:
            computing = c.FA_FLOAT64
        if step.entry == RESHAPE and is_float(step.format):
            computing = page.nodes[sources[0]].computing
        page.needs_shapes |= changes_shape(step.entry)
        if step.entry >= ROW_OP:
            page.add_rows(step, sources, detail, computing, form)
        else:
            node = page.add(step.entry, sources, step.count, detail, step.format, computing, form)
            page.nodes[node].is_active &= step.entry != STOP
        return page.first_like_the_last()

    cdef int write(self, StandIn target, int place, int node) except -1:
        cdef Page page = self.page
        if place == NOWHERE:
            target.node = node
            return 0
        page.places[place].value = node
        by_root = self.journal is not None
        page.places[place].is_overlapped = page.is_overlapped(target, by_root, False)
        page.store_count += 1
        cdef StandIn root = target.origin()
        root._is_written = True
        root._is_active |= page.nodes[node].is_active
        return 0

    cdef bint meets_store(self, Step *step, StandIn target) except -1:
        """Rule 2. It is decided for all of a step's arrays before the first is read."""
        cdef StandIn x
        arrays = [<object>o.array for o in step.operands[:step.count] if o.array]
        for array in arrays if target is None else [*arrays, target]:
            x = array if type(array) is StandIn else outsider(self, array)
            if x._array is not None and self.page.is_overlapped(x, self.journal is not None, True):
                return True
            if x._array is not None and x is not target and self.is_exposed(x):
                if self.page.find(x, False) != NOWHERE:  # a copy would miss the store
                    return True
        return False

    cdef inline int node_of(self, Operand *operand, bint is_a_bound) except -1:
        if not operand.array:
            return self.page.number(operand.number, is_a_bound)
        array = <object>operand.array
        cdef StandIn x = <StandIn>array if type(array) is StandIn else outsider(self, array)
        if x._array is None:
            return x.checked_node()
        if self.is_exposed(x):
            x = self.as_it_is_now(x)
        return self.page.places[self.page.place_of(x, self.journal is not None)].value

    cdef StandIn as_it_is_now(self, StandIn x):
        """Rule 4."""
        cdef size_t size = size_of(x._array) * cnp.PyArray_ITEMSIZE(x._array)
        if self.page.copied_bytes + size > MOST_BYTES_COPIED and not self.is_symbolic:
            self.computes_at_once = True
        if self.computes_at_once:
            return x
        self.page.copied_bytes += size
        return stand_in_for(self, cnp.PyArray_NewCopy(x._array, cnp.NPY_KEEPORDER), None)


cdef inline bint is_numpy_scalar(value) except -1:
    """Of no subclass. bfloat16 is one too, though NumPy's own check does not know it."""
    return c.PyArray_CheckAnyScalarExact(value) or (
        isinstance(value, cnp.generic) and type(value) is value.dtype.type
    )


cdef bint read_outside_operand(Operand *operand, value) except -1:
    cdef int overflow
    if type(value) is int:
        operand.number, operand.type = c.PyLong_AsLongAndOverflow(value, &overflow), WEAK_INT
        if overflow and abs(value) > sys.float_info.max:
            return False
        if overflow:
            operand.number = value
    elif type(value) is bool:
        operand.number, operand.type = value is True, c.FA_BOOL
    elif type(value) is FLOAT64_SCALAR:
        operand.number, operand.type = PyFloat_AS_DOUBLE(value), c.FA_FLOAT64
    elif cnp.PyArray_CheckExact(value) or is_numpy_scalar(value):
        operand.type = format_of(value.dtype)
        if operand.type == UNSUPPORTED:
            return False
        if cnp.PyArray_CheckExact(value) and (<cnp.ndarray>value).ndim:
            operand.array = <PyObject *>value
        else:
            operand.number = float(value)
    else:
        return False
    return True


cdef StandIn outsider(Tape tape, cnp.ndarray array):
    cdef StandIn x = stand_in_for(tape, array, None)
    x.exposures = 1
    return x
