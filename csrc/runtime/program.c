/* Checks a program once, so that running it needs no checks, and notes what each output needs. */
#include "scratch.h"
#include <string.h>

enum { MOST_READS = FA_MAX_ARITY + 2 };

static void list_reads(const fa_step *step, int slots[MOST_READS]) {
    for (int k = 0; k < FA_MAX_ARITY; k++) slots[k] = step->sources[k];
    slots[FA_MAX_ARITY] = step->addend, slots[FA_MAX_ARITY + 1] = step->factor;
}

static bool within(int value, int first, int end) { return first <= value && value < end; }

static const char *check_step(const fa_program *p, const fa_step *step) {
    int kernel_count = 0;
    while (fa_elementwise_info[kernel_count].name) kernel_count++;
    if (!within(step->kernel, 0, kernel_count)) return "no such kernel";
    int arity = fa_elementwise_info[step->kernel].arity;
    for (int k = 0; k < FA_MAX_ARITY; k++)
        if ((step->sources[k] != FA_NONE) != (k < arity)) return "the wrong number of sources";
    if (step->addend != FA_NONE && arity > 2) return "a kernel of three sources takes no addend";
    if (step->factor != FA_NONE && arity > 1) return "only a kernel of one source takes a factor";
    if (step->parameters != FA_NONE &&
        !within(step->parameters, 0, p->number_count - FA_MAX_PARAMETERS + 1))
        return "parameters beyond the numbers";
    return NULL;
}

/* `filled` has a flag for each slot. */
static const char *check_flow(const fa_program *p, uint32_t *filled, int slot_count) {
    int first_register = p->input_count + p->constant_count, reads[MOST_READS];
    for (int slot = 0; slot < slot_count; slot++) filled[slot] = slot < first_register;
    for (const fa_step *step = p->steps; step < p->steps + p->step_count; step++) {
        const char *fault = check_step(p, step);
        if (fault) return fault;
        list_reads(step, reads);
        for (int k = 0; k < MOST_READS; k++)
            if (reads[k] != FA_NONE && !(within(reads[k], 0, slot_count) && filled[reads[k]]))
                return "a step reads a slot that holds nothing";
        if (!within(step->target, first_register, slot_count)) return "a target is no register";
        filled[step->target] = true;
    }
    for (int k = 0; k < p->output_count; k++)
        if (!within(p->results[k], first_register, slot_count) || !filled[p->results[k]])
            return "an output is in no register that a step has written";
    return NULL;
}

/* Going backward, `serves` has the outputs that depend on what each slot holds at that point. */
static void trace_outputs(fa_program *p, uint32_t *serves, int slot_count) {
    int reads[MOST_READS];
    memset(serves, 0, (size_t)slot_count * sizeof *serves);
    for (int k = 0; k < p->output_count; k++) serves[p->results[k]] |= 1u << k;
    p->cost = 0;
    for (int index = p->step_count - 1; index >= 0; index--) {
        fa_step *step = &p->steps[index];
        step->serves = serves[step->target], serves[step->target] = 0;
        list_reads(step, reads);
        for (int k = 0; k < MOST_READS; k++) {
            if (reads[k] != FA_NONE) serves[reads[k]] |= step->serves;
            if (k >= FA_MAX_ARITY && reads[k] != FA_NONE)
                p->cost += (size_t)fa_elementwise_info[FA_KERNEL_add].cost;
        }
        p->cost += (size_t)fa_elementwise_info[step->kernel].cost;
    }
    memcpy(p->input_serves, serves, (size_t)p->input_count * sizeof *serves);
}

const char *fa_check_program(fa_program *p) {
    if (!within(p->input_count, 1, FA_MAX_INPUTS + 1)) return "too few or too many inputs";
    if (!within(p->output_count, 1, FA_MAX_OUTPUTS + 1)) return "too few or too many outputs";
    if (!within(p->constant_count, 0, FA_MAX_SLOTS) || p->constant_count > p->number_count)
        return "constants beyond the numbers";
    if (!within(p->register_count, 1, FA_MAX_SLOTS - p->input_count - p->constant_count))
        return "too few or too many registers";
    int slot_count = p->input_count + p->constant_count + p->register_count;
    uint32_t *marks = fa_take_scratch((size_t)slot_count * sizeof *marks);
    if (!marks) return "no memory to check it";
    const char *fault = check_flow(p, marks, slot_count);
    if (!fault) trace_outputs(p, marks, slot_count);
    fa_return_scratch(marks);
    return fault;
}
