/* Checks a program once, so that running it needs no checks, and notes what each output needs. */
#include "dispatch.h"
#include "scratch.h"
#include <limits.h>
#include <string.h>

enum { MOST_READS = FA_MAX_ARITY + 2 };

static void list_reads(const fa_step *step, int slots[MOST_READS]) {
    for (int k = 0; k < FA_MAX_ARITY; k++)
        slots[k] = step->sources[k] == FA_PREVIOUS ? FA_NONE : step->sources[k];
    slots[FA_MAX_ARITY] = step->addend, slots[FA_MAX_ARITY + 1] = step->factor;
}

static bool is_in_range(int value, int first, int end) { return first <= value && value < end; }

static const char *check_step(const fa_program *p, const fa_step *step) {
    int kernel_count = 0;
    while (fa_elementwise_info[kernel_count].name) kernel_count++;
    if (!is_in_range(step->kernel, 0, kernel_count)) return "no such kernel";
    int arity = fa_elementwise_info[step->kernel].arity;
    for (int k = 0; k < FA_MAX_ARITY; k++)
        if ((step->sources[k] != FA_NONE) != (k < arity)) return "the wrong number of sources";
    if (step->addend != FA_NONE && arity > 2) return "a kernel of three sources takes no addend";
    if (step->factor != FA_NONE && arity > 1) return "only a kernel of one source takes a factor";
    if (is_plain(step) && (step->addend != FA_NONE || step->factor != FA_NONE))
        return "a plain kernel takes no addend or factor";
    if (step->divides && !is_costly(step)) return "only a costly kernel divides by its factor";
    if (step->parameters != FA_NONE &&
        !is_in_range(step->parameters, 0, p->number_count - FA_MAX_PARAMETERS + 1))
        return "parameters beyond the numbers";
    return NULL;
}

/* Preferably one that takes the value which the step before leaves in registers. */
static int link_for(const fa_step *step, int held) {
    int found = FA_NONE;
    if (step->addend != FA_NONE || step->factor != FA_NONE) return FA_NONE;
    for (int k = 0; fa_links[k].arity; k++) {
        if (fa_links[k].kernel != step->kernel) continue;
        if (step->sources[fa_links[k].position] == held) return k;
        if (found == FA_NONE && held != FA_PREVIOUS) found = k;
    }
    return found;
}

/* `head` is the first of the steps that hand a value on to this one, or this one itself. */
static const char *check_link(const fa_program *p, fa_step *step, const fa_step *head) {
    int handed_on = 0;
    for (int k = 0; k < FA_MAX_ARITY; k++) handed_on += step->sources[k] == FA_PREVIOUS;
    if (handed_on != (step != head)) return "a link must take the one before it, once";
    step->link = (int8_t)link_for(step, step > p->steps ? step[-1].target : FA_NONE);
    if (step->link == FA_NONE && (step != head || step->target == FA_PREVIOUS))
        return "a step that cannot be a link";
    return step - head >= FA_MAX_LINKS ? "too long a chain" : NULL;
}

static void form_loops(fa_program *p) {
    fa_step *head = p->steps;
    p->has_chains = false;
    for (fa_step *step = head; step < p->steps + p->step_count; step++) {
        const bool has_room = step - head <= FA_MAX_LOOP_LENGTH - FA_MAX_LINKS;
        if (step->link == FA_NONE || head->link == FA_NONE ||
            !(has_room || step[-1].target == FA_PREVIOUS))
            head = step;
        step->length = 0, head->length = (int8_t)(step - head + 1);
        p->has_chains |= step != head;
    }
}

/* `filled` has a flag for each slot. */
static const char *check_flow(fa_program *p, uint32_t *filled, int slot_count) {
    int first_register = p->input_count + p->constant_count, reads[MOST_READS];
    for (int slot = 0; slot < slot_count; slot++) filled[slot] = slot < first_register;
    fa_step *head = p->steps, *end = p->steps + p->step_count;
    for (fa_step *step = head; step < end; step++) {
        const char *fault = check_step(p, step);
        if (fault || (fault = check_link(p, step, head))) return fault;
        list_reads(step, reads);
        for (int k = 0; k < MOST_READS; k++)
            if (reads[k] != FA_NONE && !(is_in_range(reads[k], 0, slot_count) && filled[reads[k]]))
                return "a step reads a slot that holds nothing";
        if (step->target == FA_PREVIOUS && step + 1 < end) continue;
        if (!is_in_range(step->target, first_register, slot_count))
            return "a target is no register";
        filled[step->target] = true, head = step + 1;
    }
    for (int k = 0; k < p->output_count; k++)
        if (!is_in_range(p->results[k], first_register, slot_count) || !filled[p->results[k]])
            return "an output is in no register that a step has written";
    return NULL;
}

/* Going backward, `serves` has the outputs that depend on what each slot holds at that point. */
static void trace_outputs(fa_program *p, uint32_t *serves, int slot_count) {
    int reads[MOST_READS];
    memset(serves, 0, (size_t)slot_count * sizeof *serves);
    for (int k = 0; k < p->output_count; k++) serves[p->results[k]] |= 1u << k;
    p->cost = 0, p->costly_steps = 0, p->has_plain_steps = false;
    for (int index = p->step_count - 1; index >= 0; index--) {
        fa_step *step = &p->steps[index];
        if (step->target == FA_PREVIOUS)
            step->serves = step[1].serves;
        else
            step->serves = serves[step->target], serves[step->target] = 0;
        list_reads(step, reads);
        for (int k = 0; k < MOST_READS; k++) {
            if (reads[k] != FA_NONE) serves[reads[k]] |= step->serves;
            if (k >= FA_MAX_ARITY && reads[k] != FA_NONE)
                p->cost += (size_t)fa_elementwise_info[FA_KERNEL_add].cost;
        }
        p->cost += (size_t)fa_elementwise_info[step->kernel].cost;
        p->has_plain_steps |= is_plain(step);
        p->costly_steps += is_costly(step);
    }
    memcpy(p->input_serves, serves, (size_t)p->input_count * sizeof *serves);
}

/* Going backward, `readers` has the last step to read what each slot holds at that point. */
static void note_last_uses(fa_program *p, int *readers, int slot_count) {
    int reads[MOST_READS], end_of_loop = p->step_count;
    for (int slot = 0; slot < slot_count; slot++) readers[slot] = FA_NONE;
    for (int k = 0; k < p->output_count; k++) readers[p->results[k]] = INT_MAX;
    for (int index = p->step_count - 1; index >= 0; index--) {
        fa_step *step = &p->steps[index];
        const int reader = step->target == FA_PREVIOUS ? index : readers[step->target];
        step->is_brief = reader < end_of_loop && step->length != 1, step->output = FA_NONE;
        for (int k = p->output_count - 1; reader == INT_MAX && k >= 0; k--)
            if (p->results[k] == step->target) p->last_writes[k] = index, step->output = (int8_t)k;
        if (step->target != FA_PREVIOUS) readers[step->target] = FA_NONE;
        list_reads(step, reads);
        for (int k = 0; k < MOST_READS; k++)
            if (reads[k] != FA_NONE && readers[reads[k]] == FA_NONE) readers[reads[k]] = index;
        if (step->length) end_of_loop = index;
    }
    memcpy(p->last_reads, readers, (size_t)p->input_count * sizeof *readers);
}

const char *fa_check_program(fa_program *p) {
    if (!is_in_range(p->input_count, 0, FA_MAX_INPUTS + 1)) return "too many inputs";
    if (!is_in_range(p->output_count, 1, FA_MAX_OUTPUTS + 1)) return "too few or too many outputs";
    if (!is_in_range(p->constant_count, 0, FA_MAX_SLOTS) || p->constant_count > p->number_count)
        return "constants beyond the numbers";
    if (!is_in_range(p->register_count, 1, FA_MAX_SLOTS - p->input_count - p->constant_count))
        return "too few or too many registers";
    int slot_count = p->input_count + p->constant_count + p->register_count;
    uint32_t *marks = fa_take_scratch((size_t)slot_count * sizeof *marks);
    if (!marks) return "no memory to check it";
    const char *fault = check_flow(p, marks, slot_count);
    if (!fault)
        form_loops(p), trace_outputs(p, marks, slot_count),
            note_last_uses(p, (int *)marks, slot_count);
    fa_return_scratch(marks);
    return fault;
}
