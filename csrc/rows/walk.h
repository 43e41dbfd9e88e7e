/* Cuts a batch of rows into panels, and a panel into pieces.
 *
 * A panel that is one piece is staged once, and WORK lasts from pass to pass. Otherwise each pass
 * stages every piece anew, and makes WORK again by repeating the passes that wrote to it. */
#pragma once
#include "passes.h"
#include "staging.h"

INLINE bool is_one_piece(const fa_row_batch *batch) { return batch->piece == batch->length; }

INLINE transfer transfer_of(const panel *p, const piece *part, int k) {
    const fa_row_array *array = &p->batch->arrays[k];
    size_t one_line = fa_smaller(p->rows, p->batch->abreast ? LANES : 1);
    return (transfer){
        p->batch,    array,        p->first_row,    array->across ? p->rows : one_line,
        part->start, part->length, part->buffers[k]};
}

INLINE prospect prospect_of(const fa_row_batch *batch, int k, size_t row, size_t element) {
    const fa_row_array *array = &batch->arrays[k];
    uintptr_t across = (uintptr_t)array->across, along = (uintptr_t)array->along;
    uintptr_t start = (uintptr_t)array->data + row * across + element * along;
    if (!batch->abreast) return (prospect){start, across, along};
    bool in_runs = fa_is_contiguous(array, array->across);
    return (prospect){start, LANES * across, in_runs ? along : LANES * along};
}

/* An input that is the same for all rows needs one line, which can outlast the panel. */
static void open_piece(const panel *p, piece *part, size_t start) {
    const fa_row_batch *batch = p->batch;
    size_t rest = batch->length - start;
    part->start = start, part->length = rest < batch->piece + FA_SHORT_ROW ? rest : batch->piece;
    part->first = start == 0, part->last = part->length == rest;
    part->current = X;
    part->partials = (buffer){batch->partials, is_one_piece(batch) ? 0 : batch->partials_pitch};
    part->buffers[WORK] = (buffer){batch->work, batch->pitch};
    for (int k = 0; k < OUT; k++) {
        const fa_row_array *array = &batch->arrays[k];
        if (!array->data || !array->scratch) {
            char *corner = array->data ? corner_of(array, p->first_row, start) : NULL;
            part->buffers[k] = (buffer){corner, array->across};
            continue;
        }
        part->buffers[k] = (buffer){array->scratch, array->across ? batch->pitch : 0};
        if (array->across || !p->first_row || !is_one_piece(batch)) {
            transfer t = transfer_of(p, part, k);
            stage(&t);
        }
    }
    const fa_row_array *out = &batch->arrays[OUT];
    part->out_format = out->scratch ? REAL_FORMAT : out->format;
    part->buffers[OUT] = out->scratch ? part->buffers[WORK]
                                      : (buffer){corner_of(out, p->first_row, start), out->across};
    part->upcoming[NEXT_X] = part->last ? prospect_of(batch, X, p->first_row + p->rows, 0)
                                        : prospect_of(batch, X, p->first_row, start + part->length);
    part->upcoming[RESULTS] = prospect_of(batch, OUT, p->first_row, start);
}

static void walk_piece(const panel *p, piece *part, const pass *step) {
    step->walk(p, part);
    if (step->target == WORK) part->current = WORK;
    if (step->target == OUT && p->batch->arrays[OUT].scratch) {
        transfer t = transfer_of(p, part, OUT);
        unstage(&t);
    }
}

static void walk_in_pieces(panel *p, const pass *step) {
    piece part, again;
    for (size_t start = 0; start < p->batch->length; start += part.length) {
        open_piece(p, &part, start);
        if (step->target != OUT) part.upcoming[RESULTS] = (prospect){0};
        again = part;
        again.first = true, again.last = false, again.partials = (buffer){p->batch->spare, 0};
        for (int k = 0; k < p->kept_count; k++) walk_piece(p, &again, p->kept[k]);
        part.current = again.current;
        walk_piece(p, &part, step);
    }
    if (step->target == WORK) p->kept[p->kept_count++] = step;
}

/* A pass that writes to WORK may be repeated, so the values that it reads must stay as they are. */
OUT_OF_LINE void run(panel *p, const pass *step) {
    if (is_one_piece(p->batch))
        walk_piece(p, &p->whole, step);
    else
        walk_in_pieces(p, step);
}

/* The result of an op that reduces each row to one value. */
INLINE void write_per_row(const panel *p, int name) {
    p->batch->write(&p->batch->arrays[OUT], p->first_row, p->rows, 0, 1, REAL_FORMAT,
                    place_of(p, name, 0));
}

OUT_OF_LINE void for_each_panel(const fa_row_batch *batch, void (*formula)(panel *)) {
    panel p;
    p.batch = batch, p.values = (real *)batch->values;
    for (p.first_row = 0; p.first_row < batch->rows; p.first_row += p.rows) {
        p.rows = fa_smaller(batch->panel_rows, batch->rows - p.first_row);
        p.lines = batch->abreast ? (p.rows + LANES - 1) / LANES : p.rows;
        p.kept_count = 0;
        if (is_one_piece(batch)) open_piece(&p, &p.whole, 0);
        formula(&p);
    }
}
