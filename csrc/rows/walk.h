/* Cuts a batch of rows into panels, and a panel into pieces.
 *
 * Passes use an array as it lies if they can; otherwise it is staged in scratch memory. A panel
 * that is one piece is staged once, and WORK lasts from pass to pass. In any other, each pass
 * stages every piece anew, and makes WORK again by repeating the passes that wrote to it. */
#pragma once
#include "passes.h"
#include "staging.h"

INLINE bool is_one_piece(const fa_row_batch *batch) { return batch->piece == batch->length; }

INLINE bool is_staged(const panel *p, int k) {
    const fa_row_batch *batch = p->batch;
    return !fa_needs_no_staging(batch, k, REAL_FORMAT) || (batch->abreast && p->rows % LANES);
}

INLINE buffer in_scratch(const panel *p, char *scratch, size_t lines) {
    if (p->batch->abreast) return (buffer){scratch, sizeof(vec), (ptrdiff_t)(lines * sizeof(vec))};
    return (buffer){scratch, p->batch->pitch, sizeof(real)};
}

INLINE buffer in_array(const panel *p, int k, size_t row, size_t element) {
    const fa_row_array *array = &p->batch->arrays[k];
    uintptr_t start =
        (uintptr_t)array->data + row * (uintptr_t)array->across + element * (uintptr_t)array->along;
    return (buffer){(char *)start, (p->batch->abreast ? LANES : 1) * array->across, array->along};
}

INLINE transfer transfer_of(const panel *p, const piece *part, int k, size_t rows) {
    return (transfer){p->batch,    &p->batch->arrays[k], p->first_row,    rows,
                      part->start, part->length,         part->buffers[k]};
}

/* An input that is the same for all rows needs one line, which can outlast the panel. */
INLINE void open_input(const panel *p, piece *part, int k) {
    const fa_row_array *array = &p->batch->arrays[k];
    buffer *own = &part->buffers[k];
    bool walked = array->data && !array->per_row;
    if (!walked || !is_staged(p, k)) {
        *own = walked ? in_array(p, k, p->first_row, part->start) : (buffer){0};
        return;
    }
    bool shared = !array->across;
    *own = in_scratch(p, array->scratch, shared ? 1 : p->lines);
    if (shared) own->pitch = 0;
    if (shared && p->first_row && is_one_piece(p->batch)) return;
    transfer t = transfer_of(p, part, k, shared ? 1 : p->rows);
    stage(&t);
}

static void open_piece(const panel *p, piece *part, size_t start) {
    const fa_row_batch *batch = p->batch;
    size_t rest = batch->length - start;
    part->start = start, part->length = rest < batch->piece + FA_SHORT_ROW ? rest : batch->piece;
    for (int k = 0; k < 2; k++) part->partials[k] = batch->partials[k];
    for (int k = 0; k < p->input_count; k++) open_input(p, part, k);
    part->current = part->buffers[X];

    buffer work = in_scratch(p, batch->work, p->lines);
    part->out_format = is_staged(p, OUT) ? REAL_FORMAT : batch->arrays[OUT].format;
    part->buffers[OUT] = is_staged(p, OUT) ? work : in_array(p, OUT, p->first_row, start);
    part->buffers[WORK] = p->works_in_output ? part->buffers[OUT] : work;

    const size_t next_row = p->first_row + (part->length == rest ? p->rows : 0);
    const size_t next_start = part->length == rest ? 0 : start + part->length;
    part->upcoming[NEXT_X] = in_array(p, X, next_row, next_start);
    part->upcoming[NEXT_DY] = in_array(p, DY, next_row, next_start);
    bool soon = is_one_piece(batch) && !is_staged(p, OUT);
    part->upcoming[RESULTS] = soon ? part->buffers[OUT] : (buffer){batch->work, 0, 0};
}

static void walk_piece(const panel *p, piece *part, const pass *step) {
    step->walk(p, part);
    if (step->target == WORK) part->current = part->buffers[WORK];
    if (step->target == OUT && is_staged(p, OUT)) {
        transfer t = transfer_of(p, part, OUT, p->rows);
        unstage(&t);
    }
}

/* What the repeated passes reduce is thrown away. */
static void remake_work(const panel *p, piece *part) {
    if (p->kept_count && !p->works_in_output) {
        piece again = *part;
        again.start = 0, again.partials[0] = again.partials[1] = p->batch->spare;
        for (int k = 0; k < p->kept_count; k++) walk_piece(p, &again, p->kept[k]);
    }
    if (p->kept_count) part->current = part->buffers[WORK];
}

/* Runs a pass over the whole of each row. One that writes to WORK may be repeated later, so the
 * values that it reads must stay as they are. */
OUT_OF_LINE void run(panel *p, const pass *step) {
    piece *part = &p->latest;
    if (is_one_piece(p->batch)) {
        walk_piece(p, part, step);
    } else {
        for (size_t start = 0; start < p->batch->length; start += part->length) {
            open_piece(p, part, start);
            remake_work(p, part);
            walk_piece(p, part, step);
        }
        if (step->target == WORK) p->kept[p->kept_count++] = step;
    }
    conclude(p, step);
}

/* For a formula that reads no input once it has written to WORK. Where the output can serve as
 * WORK, nothing has to be made again. */
INLINE void work_in_output(panel *p) {
    p->works_in_output = !is_staged(p, OUT) && p->batch->arrays[OUT].format == REAL_FORMAT;
    if (p->works_in_output && is_one_piece(p->batch))
        p->latest.buffers[WORK] = p->latest.buffers[OUT];
}

INLINE void read_per_row(const panel *p, int k, int name) {
    fill_spare_lanes(place_of(p, name, 0), p->rows, 0);
    p->batch->read(&p->batch->arrays[k], p->first_row, p->rows, 0, 1, REAL_FORMAT,
                   place_of(p, name, 0));
}

/* Result k of an op that reduces each row to a few values, if that is asked for. */
INLINE void write_per_row(const panel *p, int k, int name) {
    const fa_row_array *array = &p->batch->arrays[k ? k : OUT];
    if (array->data)
        p->batch->write(array, p->first_row, p->rows, 0, 1, REAL_FORMAT, place_of(p, name, 0));
}

/* Of many rows abreast, those that do not fill a line wait for a panel of their own. */
OUT_OF_LINE void for_each_panel(const fa_row_batch *batch, void (*formula)(panel *)) {
    panel p;
    p.batch = batch, p.values = (real *)batch->values, p.parameter = batch->parameters[0];
    for (p.first_row = 0; p.first_row < batch->rows; p.first_row += p.rows) {
        p.rows = fa_smaller(batch->panel_rows, batch->rows - p.first_row);
        if (batch->abreast && p.rows > 2 * LANES) p.rows -= p.rows % LANES;
        p.lines = batch->abreast ? (p.rows + LANES - 1) / LANES : p.rows;
        p.kept_count = 0, p.works_in_output = false, p.input_count = OUT;
        if (is_one_piece(batch)) open_piece(&p, &p.latest, 0);
        formula(&p);
    }
}
