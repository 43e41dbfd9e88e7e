# The steps that a fused call has recorded since it last computed. The nodes hold all that a plan
# depends on and nothing else, so their bytes are the plan's key.

cpdef enum Entry:  # what a node is, if not a kernel, whose detail is its first parameter's slot
    LOAD = 1000  # its detail is a place
    NUMBER  # its detail is a slot, and its form a NumberClass
    CAST
    ROUND  # a cast that may change the value
    STOP  # a copy with no gradient
    RESHAPE  # only axes of length 1 come or go; its two slots say which
    LIKE  # in an export, its first source broadcast with its second
    RESULT  # a value that is still alive
    STORE  # its detail is the place to write
    LATE_STORE  # the same, where another place overlaps that one
    SHAPES  # ends the nodes of a key, if the pattern of each form's lengths follows
    ROW_OP = 2000  # plus a row kernel. Its other shape has one value for each row.
    REDUCTION = 3000  # likewise, but that shape is its own, and the other its operands'

cdef enum NumberClass:
    PLUS_ZERO, ORDINARY, ANY_NUMBER

cdef enum:
    MOST_OPERANDS = 3
    EITHER = 4  # as a precision, where float32 and float64 would give the same
    PAGE_LENGTH = 1024  # nodes; longer pages would only be slower to plan
    MOST_NODES = 4096  # of a page that cannot be turned, as in an export
    MOST_PLACES = 64
    MOST_FORMS = 64
    ROOM_FOR_A_STEP = 8  # nodes, places or forms
    SLOTS_OF_A_ROW_OP = 4  # its parameters, and a bit for each of its axes
    ROOM_FOR_SHAPES = 1 + (MOST_FORMS * (1 + 64) >> 2)  # in nodes

cdef struct Node:
    int16_t entry
    int16_t[MOST_OPERANDS] sources
    int16_t detail
    uint8_t format, computing, form, shape, is_active, other_shape

NODE_LAYOUT = "5h4B?B"

cdef struct Place:  # memory that the page reads or writes
    int load, value  # nodes: what it held at first, and what it is to hold
    bint is_overlapped

cdef c.Spare spare_page  # the last one to be given back, or NULL
cdef Cache PLANS = Cache(1 << 22)


cdef inline Page blank_page():
    cdef PyObject *spare = <PyObject *>c.exchange(&spare_page, NULL)
    page = <Page>spare if spare else Page()
    Py_XDECREF(spare)
    return page


cdef inline void give_back(Page page) noexcept:
    Py_INCREF(page)
    Py_XDECREF(<PyObject *>c.exchange(&spare_page, <void *>page))


cdef inline bint is_ordinary(double number) noexcept:
    return 2.0 ** -100 < fabs(number) < 2.0 ** 100


cdef inline int slots_of(int entry) noexcept:
    return SLOTS_OF_A_ROW_OP if changes_shape(entry) else c.FA_MAX_PARAMETERS


cdef inline bint changes_shape(int entry) noexcept:
    return entry == RESHAPE or entry >= ROW_OP


cdef inline int precision_for(int format) noexcept:
    """The one in which values of this format can be read exactly."""
    is_narrow = format <= c.FA_FLOAT32 or format in (c.FA_BOOL, c.FA_INT8, c.FA_INT16)
    return EITHER if is_narrow or format in (c.FA_UINT8, c.FA_UINT16) else <int>c.FA_FLOAT64


@cython.final
@cython.no_gc
cdef class Page:
    cdef int node_count, number_count, form_count, place_count, pending_count, store_count
    cdef double work  # steps times elements
    cdef intptr_t largest_place
    cdef int lone_count  # how many of its values have been computed alone
    cdef bint needs_shapes  # in its key
    cdef list views  # of pending values
    cdef size_t copied_bytes
    cdef list forms, owners, pending  # of fixed lengths. An owner is the stand-in of a place.
    cdef Place[MOST_PLACES] places
    cdef Node[2 * MOST_NODES + MOST_PLACES + ROOM_FOR_SHAPES] nodes
    cdef double[SLOTS_OF_A_ROW_OP * MOST_NODES] numbers
    cdef Workspace workspace

    def __init__(self):
        self.forms, self.owners, self.pending = [], [None] * MOST_PLACES, [None] * MOST_NODES
        self.views, self.workspace = [], Workspace()

    cdef inline void clear(self) noexcept:
        for k in range(self.place_count):
            (<StandIn>self.owners[k]).place = NOWHERE
            self.owners[k] = None
        for k in range(self.pending_count):
            (<StandIn>self.pending[k]).node = NOWHERE
            self.pending[k] = None
        self.node_count = self.number_count = self.form_count = self.place_count = 0
        self.pending_count = self.store_count = self.copied_bytes = 0
        self.work = self.largest_place = self.needs_shapes = self.lone_count = 0
        while self.views:
            (<StandIn>self.views.pop()).node = NOWHERE

    cdef inline void count_work(self, int form) noexcept:
        """A value that is larger than any array may be too large to compute for its own sake."""
        self.work += min((<Form>self.forms[form]).size, self.largest_place)

    cdef inline bint is_full(self, bint can_turn) noexcept:
        """A page is also turned after about a second's work, so that Ctrl+C is noticed."""
        if max(self.place_count, self.form_count) + ROOM_FOR_A_STEP > MOST_PLACES:
            return True
        if not can_turn:
            return self.node_count + ROOM_FOR_A_STEP > MOST_NODES
        return self.node_count > PAGE_LENGTH or self.node_count > 64 and self.work > 2e9

    cdef inline Form form_of(self, int node):
        return <Form>self.forms[self.nodes[node].form]

    cdef inline bint has_axes(self, int node) noexcept:
        return self.nodes[node].entry != NUMBER and self.form_of(node).ndim

    cdef inline Form draft(self):
        """The form to fill in, and then to hand to `adopt`."""
        if self.form_count == len(self.forms):
            self.forms.append(Form.__new__(Form))
        return <Form>self.forms[self.form_count]

    cdef inline int adopt(self, Form draft) noexcept:
        draft.shape_number = self.form_count
        for k in range(self.form_count):
            if (<Form>self.forms[k]).has_shape(draft.ndim, draft.lengths):
                if (<Form>self.forms[k]).has_order_of(draft):
                    return k
                draft.shape_number = (<Form>self.forms[k]).shape_number
        self.form_count += 1
        return self.form_count - 1

    cdef inline int broadcast(self, const int *nodes, int count, bint in_c_order) except -2:
        """The form of a step on these, or NOWHERE if they do not fit together."""
        cdef PyObject *forms[MOST_OPERANDS + 1]
        cdef int k, found = 0, first = 0
        for k in range(count):
            if self.nodes[nodes[k]].entry != NUMBER:
                if not found or self.nodes[nodes[k]].form != first:
                    first = self.nodes[nodes[k]].form if not found else first
                    forms[found] = <PyObject *>self.forms[self.nodes[nodes[k]].form]
                    found += 1
        if found == 1 and not (<Form>forms[0]).repeated and not in_c_order:
            return first
        cdef Form draft = self.draft()
        return self.adopt(draft) if draft.become_result_of(forms, found, in_c_order) else NOWHERE

    cdef int reshaped(self, int form, uint64_t dropped, uint64_t added) noexcept:
        cdef Form draft = self.draft()
        fits = draft.become_reshaped(<Form>self.forms[form], dropped, added)
        return self.adopt(draft) if fits else NOWHERE

    cdef inline int add(
        self, int entry, const int *sources, int count, int detail, int format, int computing,
        int form,
    ) noexcept:
        cdef Node *node = &self.nodes[self.node_count]
        node.entry, node.detail, node.format, node.computing = entry, detail, format, computing
        node.form, node.shape, node.is_active, node.other_shape = form, 0, False, 0
        if entry != NUMBER:
            node.shape = (<Form>self.forms[form]).shape_number
        for k in range(MOST_OPERANDS):
            node.sources[k] = sources[k] if k < count else NOWHERE
            if k < count and is_float(format):
                node.is_active |= self.nodes[sources[k]].is_active
        self.node_count += 1
        return self.node_count - 1

    cdef inline int slots_for(self, const double *numbers, int count) noexcept:
        memcpy(&self.numbers[self.number_count], numbers, count * sizeof(double))
        self.number_count += count
        return self.number_count - count

    cdef inline int number(self, double value, bint is_a_bound=False) noexcept:
        """A key says as little of a number as it can, so that new numbers find the old plan."""
        cdef int kind = ORDINARY if is_a_bound and is_ordinary(value) else ANY_NUMBER
        if is_a_bound and value == 0 and not signbit(value):
            kind = PLUS_ZERO
        return self.add(NUMBER, NULL, 0, self.slots_for(&value, 1), c.FA_FLOAT64, EITHER, kind)

    cdef inline int first_like_the_last(self) noexcept:
        """Only here can it be seen that two steps are equal, since a plan knows no numbers."""
        cdef int k, last = self.node_count - 1
        cdef Node *node = &self.nodes[last]
        for k in range(max(last - 64, 0), last):
            if self.nodes[k].entry == node.entry and self.is_same_step(&self.nodes[k], node):
                self.node_count = last
                return k
        return last

    cdef bint is_same_step(self, const Node *a, const Node *b) noexcept:
        cdef const Node *x
        cdef const Node *y
        for k in range(MOST_OPERANDS):
            if a.sources[k] != b.sources[k]:
                x, y = &self.nodes[a.sources[k]], &self.nodes[b.sources[k]]
                if x.entry != NUMBER or y.entry != NUMBER or self.differ(x.detail, y.detail, 1):
                    return False
        if a.detail != b.detail and self.differ(a.detail, b.detail, slots_of(a.entry)):
            return False
        return a.format == b.format and a.computing == b.computing and a.form == b.form

    cdef inline bint differ(self, int slot, int other, int count) noexcept:
        return min(slot, other) < 0 or (
            memcmp(&self.numbers[slot], &self.numbers[other], count * sizeof(double)) != 0
        )

    cdef int cast(self, int source, int format, int form) except -1:
        """A number must be of that format already."""
        cdef Node *node = &self.nodes[source]
        cdef int own = format if node.entry == NUMBER else node.format
        cdef bint is_stored = node.entry in (LOAD, NUMBER, ROUND) or changes_shape(node.entry)
        cdef int entry = CAST, computing = precision_for(own) if is_stored else node.computing
        if changes_shape(node.entry) and is_float(own):  # it may not have been rounded
            computing = node.computing
        cdef int[2] sources = [source, NOWHERE]
        if format == c.FA_BOOL and own != c.FA_BOOL:
            sources[1] = self.number(0)
            return self.add(NOT_EQUAL, sources, 2, NOWHERE, format, computing, form)
        if node.entry == NUMBER and not is_float(format):
            computing = EITHER
        elif promote(own, format) != format:
            if is_stored and format == c.FA_FLOAT32:  # it is rounded as it is read
                computing = c.FA_FLOAT32
            else:
                entry = ROUND
        return self.add(entry, sources, 1, NOWHERE, format, computing, form)

    cdef int like(self, int source, int other) noexcept:
        cdef Node *node = &self.nodes[source]
        cdef int[2] sources = [source, other]
        return self.add(LIKE, sources, 2, NOWHERE, node.format, node.computing, node.form)

    cdef int add_rows(self, Step *step, int *sources, int detail, int computing, int walk) noexcept:
        cdef Form draft = self.draft()
        draft.become_rows_of(<Form>self.forms[walk], step.axes)
        cdef int own = self.adopt(draft), other = walk
        if step.entry < REDUCTION:
            own, other = other, own
        node = self.add(step.entry, sources, step.count, detail, step.format, computing, own)
        self.nodes[node].other_shape = (<Form>self.forms[other]).shape_number
        return node

    cdef inline int find(self, StandIn x, bint by_root) except -2:
        """The place of the same elements, under whichever name."""
        for k in range(self.place_count if x.place == NOWHERE else 0):
            if (<StandIn>self.owners[k]).is_same_memory(x, by_root):
                return k
        return x.place

    cdef inline int place_of(self, StandIn x, bint by_root) except -1:
        cdef int place = self.find(x, by_root)
        if place != NOWHERE:
            return place
        cdef Form draft = self.draft()
        draft.become_that_of(x._array)
        place = x.place = self.place_count
        computing = c.FA_FLOAT64 if x.format == c.FA_FLOAT64 else c.FA_FLOAT32
        load = self.add(LOAD, NULL, 0, place, x.format, computing, self.adopt(draft))
        self.nodes[load].is_active = x.origin()._is_active
        self.places[place], self.owners[place] = Place(load, load, False), x
        self.place_count += 1
        self.largest_place = max(self.largest_place, draft.size)
        return place

    cdef bint is_overlapped(self, StandIn x, bint by_root, bint by_a_store) except -1:
        """By any place but its own."""
        cdef int own = self.find(x, by_root)
        for k in range(self.place_count):
            if k != own and not (by_a_store and self.places[k].value == self.places[k].load):
                if may_overlap((<StandIn>self.owners[k])._array, x._array):
                    return True
        return False

    cdef inline bint is_alive(self, int k) noexcept:
        cdef PyObject *x = PySequence_Fast_ITEMS(self.pending)[k]
        return c.Py_REFCNT(x) > 1 and (<StandIn>x)._array is None

    cdef bint has_huge_value(self) noexcept:
        """One that is alive, and larger than any array that it is made of."""
        for k in range(self.pending_count):
            if self.is_alive(k):
                if self.form_of((<StandIn>self.pending[k]).node).size > self.largest_place:
                    return True
        return False

    cdef bint reads_narrow_data(self) noexcept:
        """Then a value in float32 would take more memory than its source."""
        for k in range(self.place_count):
            x = (<StandIn>self.owners[k])._array
            if <intptr_t>size_of(x) == self.largest_place and cnp.PyArray_ITEMSIZE(x) > 2:
                return False
        return True

    cdef inline int add_results(self, bint with_shapes) except -1:
        """Lets go of the pending values that nothing else refers to. Returns the key's size; its
        end lies past the nodes, so that recording could still go on."""
        cdef int k, source, alive = 0, recorded = self.node_count
        cdef PyObject **pending = PySequence_Fast_ITEMS(self.pending)
        for k in reversed(range(len(self.views))):
            if c.Py_REFCNT(PySequence_Fast_ITEMS(self.views)[k]) == 1:
                del self.views[k]
        for k in range(self.pending_count):
            if not self.is_alive(k):
                self.pending[k] = None
                continue
            pending[alive], pending[k] = pending[k], pending[alive]
            source = (<StandIn>pending[alive]).node
            (<StandIn>pending[alive])._is_active = self.nodes[source].is_active
            self.add_result(RESULT, source, NOWHERE)
            alive += 1
        for k in range(self.place_count if self.store_count else 0):
            if self.places[k].value != self.places[k].load:
                source = self.places[k].value
                self.add_result(LATE_STORE if self.places[k].is_overlapped else STORE, source, k)
        size = self.add_shapes() if with_shapes else self.node_count * sizeof(Node)
        self.node_count, self.pending_count = recorded, alive
        return size

    cdef int add_shapes(self) noexcept:
        """For each form, its number of axes, and then for each of those the bits of its length and
        its place among the distinct lengths. Returns the key's size."""
        cdef intptr_t[2 + MOST_FORMS * 64] lengths
        cdef int bits, place, length_count = 2
        lengths[0], lengths[1] = 0, 1
        self.add(SHAPES, NULL, 0, self.form_count, 0, 0, 0)
        cdef uint32_t *first = <uint32_t *>&self.nodes[self.node_count]
        cdef uint32_t *word = first
        for k in range(self.form_count):
            word[0] = (<Form>self.forms[k]).ndim
            for axis in range(word[0]):
                lengths[length_count], place = (<Form>self.forms[k]).lengths[axis], 0
                while lengths[place] != lengths[length_count]:
                    place += 1
                length_count += place == length_count
                frexp(lengths[place] - 1, &bits)
                word[1 + axis] = place << 8 | bits
            word += 1 + word[0]
        word[0] = 0
        return self.node_count * sizeof(Node) + (word - first + 1) // 2 * 8

    cdef inline void add_result(self, int entry, int source, int place) noexcept:
        cdef Node *node = &self.nodes[source]
        self.add(entry, &source, 1, place, node.format, node.computing, node.form)

    cdef inline Plan plan_for(self, int size):
        found = PLANS.get(self.nodes, size)
        if found is None:
            key = (<char *>self.nodes)[:size]
            found = PLANS.put(key, fusion.forward_plan(key))
        return <Plan>found

    cdef inline list arrays_after(self, Plan plan):
        cdef list arrays = [None] * plan.array_count
        for k in range(self.place_count):
            arrays[k] = (<StandIn>self.owners[k])._array
        plan.execute(arrays, self.forms, self.numbers, self.workspace)
        return arrays

    cdef Plan plan_for_only(self, int node):
        cdef int recorded = self.node_count
        self.add_result(RESULT, node, NOWHERE)
        size = self.add_shapes() if self.needs_shapes else self.node_count * sizeof(Node)
        self.node_count = recorded
        self.lone_count += 1
        return self.plan_for(size)

    cdef inline int compute(self, Plan plan) except -1:
        cdef StandIn x
        try:
            arrays = self.arrays_after(plan)
            for k in range(self.pending_count):
                x = <StandIn>self.pending[k]
                x._array = <cnp.ndarray>arrays[self.place_count + k]
            for x in self.views:
                if x.arrange is None:
                    x._array = x.viewed._array.reshape(self.form_of(x.node).shape)
                else:
                    x._array = x.arrange(x.viewed._array)
                x.viewed = x.arrange = None
        finally:
            self.clear()
        return 0

    cdef object as_record(self, int size):
        """It keeps the forms, so the page gets copies."""
        forms = self.forms[:self.form_count]
        for k in range(self.form_count):
            self.forms[k] = (<Form>forms[k]).copy()
        numbers = (<char *>self.numbers)[:self.number_count * sizeof(double)]
        stored = [k for k in range(self.place_count) if self.places[k].value != self.places[k].load]
        return fusion.Record(
            (<char *>self.nodes)[:size], numbers, forms, self.owners[:self.place_count],
            self.pending[:self.pending_count], stored,
        )
