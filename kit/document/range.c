#include "kit/document/range.h"

#include "kit/text.h"

#include <math.h>

/* Four in five draws of a normal error lie within 1.28 deviations, and the mean absolute error is
 * 0.80 of one. */
#define MEAN_ERRORS_IN_RANGE 1.6

static bool is_positive(double real)
{
    return isfinite(real) && real > 0;
}

void set_error(node *figure, double error)
{
    const double value = is_positive(error) ? fmax(0, number_of(figure)) : 0;
    figure->error = is_positive(error) ? error : 0;
    figure->low = value * exp(-MEAN_ERRORS_IN_RANGE * figure->error);
    figure->high = value * exp(MEAN_ERRORS_IN_RANGE * figure->error);
}

bool take_range(node *figure, const fwplan_range *given)
{
    const double value = number_of(figure);
    if (!is_positive(value) || given->size < FWPLAN_END_OF(fwplan_range, bound_by))
        return false;
    figure->least = is_positive(given->least) ? given->least : 0;
    figure->most = is_positive(given->most) ? given->most : 0;
    figure->bound_by = arena_copy(figure->memory, given->bound_by);
    if (is_positive(given->error))
        set_error(figure, given->error);
    if (!is_positive(given->low) || !is_positive(given->high) || given->low > given->high)
        return is_positive(given->error);
    figure->low = fmin(given->low, value);
    figure->high = fmax(given->high, value);
    return true;
}

void widen_range(node *figure, double half_width)
{
    const double value = number_of(figure);
    if (!has_range(figure))
        return;
    figure->low = value * exp(-hypot(log(value / figure->low), half_width));
    figure->high = value * exp(hypot(log(figure->high / value), half_width));
}

void scale_range(node *figure, double factor)
{
    const double value = number_of(figure);
    if (!has_range(figure))
        return;
    figure->low = value * pow(figure->low / value, factor);
    figure->high = value * pow(figure->high / value, factor);
    figure->error *= factor;
}

void set_need_ranges(node *parent, uint64_t bytes, uint64_t doubt)
{
    for (node *child = parent ? parent->first : NULL; child; child = child->next) {
        set_need_ranges(child, bytes, doubt);
        if (is_known(child) && child->type == FWPLAN_BYTES && child->value.count == bytes &&
            child->basis) {
            child->low = fmax(0, (double)bytes - (double)doubt);
            child->high = (double)bytes + (double)doubt;
        }
    }
}

static void put_entry(node *entry, const node *figure)
{
    if (!entry)
        return;
    if (!entry->first) {
        put_text(entry, "basis", basis_name(figure->basis));
        put_known_real(entry, "error", figure->error);
    } else if (number_of(figure) <= entry->most) {
        return;
    }
    entry->most = number_of(figure);
    const bool is_ranged = has_range(figure);
    put_value(entry, "low", figure->type,
              is_ranged ? value_like(figure, figure->low) : fwplan_unknown());
    put_value(entry, "high", figure->type,
              is_ranged ? value_like(figure, figure->high) : fwplan_unknown());
}

static void list_bases(arena *scratch, const node *parent, const char *path, node *bases)
{
    EACH_CHILD(child, parent) {
        if (child == bases || (child->kind == NODE_VALUE && !child->basis))
            continue;
        const char *key = !child->key ? arena_printf(scratch, "%s[]", path)
                          : *path     ? concatenated(scratch, path, ".", child->key)
                                      : child->key;
        if (child->kind == NODE_VALUE)
            put_entry(put_object_as(bases, key), child);
        list_bases(scratch, child, key, bases);
    }
}

void put_bases(arena *scratch, node *root)
{
    list_bases(scratch, root, "", put_object(root, "basis"));
}
