# The steps that change a shape: row ops, reductions, and views of a value that is pending.


cdef inline uint64_t bits_for(axes) except? 0:
    cdef uint64_t bits = 0
    for axis in axes:
        bits |= <uint64_t>1 << <int>axis
    return bits


def record_rows(
    Tape tape, str kernel, tuple operands, axes, cnp.dtype dtype, computing, *, bint reduces,
    tuple parameters=(),
):
    """A reduction keeps its axes. An operand is a stand-in, an ndarray or None, and they broadcast
    together. `computing` is a dtype, or None if either precision would do."""
    cdef Step step
    cdef double[SLOTS_OF_A_ROW_OP] numbers = (*parameters, 0, 0, 0, 0)[:SLOTS_OF_A_ROW_OP]
    cdef int number = ROW_KERNELS.get(kernel, len(ROW_KERNELS))
    cdef int precision = EITHER if computing is None else computing_format(format_of(computing))
    begin(&step, (REDUCTION if reduces else ROW_OP) + number, format_of(dtype), precision, 0)
    for operand in operands:
        if not tape.read_operand(&step.operands[step.count], 0.0 if operand is None else operand):
            return None
        step.count += 1
    step.axes, step.parameters = bits_for(axes), numbers
    numbers[SLOTS_OF_A_ROW_OP - 1] = step.axes
    return tape.record(&step, None)


def record_reshape(StandIn x, dropped, added, bint is_view):
    """The axes that go are numbered as in x, and those that come as in the result. A view gets its
    memory when x does, so x must be pending."""
    cdef Step step
    cdef double[SLOTS_OF_A_ROW_OP] numbers = [bits_for(dropped), bits_for(added), 0, 0]
    begin(&step, RESHAPE, x.format, precision_for(x.format), 1)
    step.axes, step.added_axes, step.parameters = bits_for(dropped), bits_for(added), numbers
    step.is_view, step.gives_scalars = is_view, not is_view
    return x._tape.record(&step, None) if x._tape.read_operand(step.operands, x) else None


def record_rearranged(StandIn x, tuple sources, arrange):
    """A view whose axes are these of x's, or new where None. It has x's steps, on what `arrange`
    makes of their arrays. A reduction among them is computed. None if there is a row op."""
    cdef Tape tape = x._tape
    cdef StandIn view
    tape.lock()
    try:
        if x._array is not None or tape.journal is not None:
            return None
        node = rearranged_node(tape, x.checked_node(), sources, arrange)
        if node == NOWHERE:
            return None
        view = tape.view_of(x, node)
        view.arrange = arrange
        return view
    finally:
        tape.unlock()


cdef int rearranged_node(Tape tape, int last, tuple axes, arrange) except -2:
    cdef Page page = tape.page
    cdef Node *node
    cdef StandIn owner
    cdef int[MOST_OPERANDS] sources
    cdef int ndim = page.form_of(last).ndim
    # At worst, all that the page holds is doubled.
    if page.store_count or 2 * page.node_count > PAGE_LENGTH:
        return NOWHERE
    if 2 * max(page.place_count, page.form_count) > MOST_PLACES - ROOM_FOR_A_STEP:
        return NOWHERE
    needed, reduced = {last}, set()
    for k in range(last, -1, -1):
        node = &page.nodes[k]
        if k in needed and changes_shape(node.entry):
            reduced.add(k)
            is_small = 8 * page.form_of(k).size <= page.form_of(last).size
            if not is_small or node.format != node.computing or tape.is_symbolic:
                return NOWHERE
        elif k in needed:
            needed.update([s for s in node.sources if s != NOWHERE and page.has_axes(s)])
    if reduced and (len(reduced) > ROOM_FOR_A_STEP or page.lone_count >= MOST_ALONE_IF_NARROW):
        return NOWHERE

    copies = {}
    for k in sorted(needed):
        node = &page.nodes[k]
        if node.entry == LOAD or k in reduced:
            owner = <StandIn>page.owners[node.detail] if node.entry == LOAD else None
            array = tape.computed_alone(k) if owner is None else owner._array
            owner = stand_in_for(tape, arrange(array), owner)
            copies[k] = page.places[page.place_of(owner, False)].load
            continue
        for own in range(MOST_OPERANDS):
            sources[own] = copies.get(node.sources[own], node.sources[own])
        page.draft().become_rearranged(page.form_of(k), ndim, axes)
        form = page.adopt(page.draft())
        count = sum([s != NOWHERE for s in sources])
        copies[k] = page.add(
            node.entry, sources, count, node.detail, node.format, node.computing, form
        )
    return copies[last]


def record_stop(StandIn x):
    """A copy with no gradient."""
    cdef Step step
    begin(&step, STOP, x.format, computing_format(x.format), 1)
    step.gives_scalars = x._is_scalar
    return x._tape.record(&step, None) if x._tape.read_operand(step.operands, x) else None


def row_setting(Function f, cnp.dtype promoted, dtype, tuple values):
    """A row op's dtype, that which it computes in, and its parameters as the kernel takes them."""
    cdef Types types
    cdef double[c.FA_MAX_PARAMETERS] parameters
    choose_types(&types, f.name, format_of(promoted), dtype)
    f._rules.parse_tuple(values, &types, parameters)
    return DTYPES[types.result], DTYPES[<int>types.computing], tuple(parameters)
