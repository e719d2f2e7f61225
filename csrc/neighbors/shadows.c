/* Thins a tile before it is multiplied.
 *
 * Two rows are at least as far apart as their shadows on any line. Between two strips the line is
 * the one through their centres, which in many dimensions prunes far more than balls around them
 * do. */
#include "neighbors/join_tile.h"

enum { PATIENCE = 16 }; /* after so many tiles that lost few rows, only one in so many is tried */

static const fc_rounding *center_of(const fc_strip *s) {
    return &s->side->strips->centers.roundings[s->cell];
}

/* Bounds on the squared distance between two strips' centres. */
static void measure_centers(const fc_tiler *tiler, const fc_strip *a, const fc_strip *b,
                            float *least, float *most) {
    float product;
    FC_KERNEL(tiler->isa, fc_project)(&a->side->strips->centers, &a->cell, 1,
                                      &b->side->strips->centers, b->cell, tiler->panel, &product);
    const float squares = center_of(a)->square + center_of(b)->square;
    *least = squares - 2 * product;
    *most = *least + 3 * FC_SQUARE_SHRINKING * squares;
}

static float greatest_reach(const fc_strip *s) {
    float greatest = -INFINITY;
    for (int64_t i = 0; i < s->count; i++)
        greatest = FC_MAX(greatest, s->side->reach[s->positions[i]]);
    return greatest;
}

/* Shadows along the line from a strip's centre to the other's. */
typedef struct {
    float fronts[FC_STRIP]; /* how far towards the other strip each row may lie */
    float front, reached;   /* the greatest of those, and of those plus their reach */
} shadows;

static void cast_shadows(const fc_tiler *tiler, const fc_strip *own, const fc_strip *other,
                         float apart, bool asks, shadows *s) {
    const fc_side *side = own->side;
    const float *along = side->strips->along + side->strips->starts[own->number];
    const float inverse = 1 / apart;
    const float slack = 0x1p-19f * (center_of(own)->length + center_of(other)->length) * inverse;
    float front = -INFINITY, reached = -INFINITY;
    FC_KERNEL(tiler->isa, fc_project)(side->rounded, own->positions, own->count,
                                      &other->side->strips->centers, other->cell, tiler->panel,
                                      s->fronts);
    for (int64_t i = 0; i < own->count; i++) {
        const fc_rounding *row = &side->rounded->roundings[own->positions[i]];
        const float at = (s->fronts[i] - along[i]) * inverse + (slack * row->length + row->error);
        const float farthest = asks ? at + side->reach[own->positions[i]] : -INFINITY;
        s->fronts[i] = at;
        front = FC_MAX(at, front);
        reached = FC_MAX(farthest, reached);
    }
    s->front = front;
    s->reached = reached;
}

/* Lists the rows that reach the other strip, and then those that are only reached from it. The two
 * strips' shadows run in opposite directions, so rows meet when theirs add up to 0 or more. */
static int64_t list_involved(const fc_strip *own, const shadows *s, const shadows *other, bool asks,
                             int32_t *listed, int64_t *n_reaching) {
    int32_t reached[FC_STRIP];
    int64_t count = 0, n_reached = 0;
    for (int64_t i = 0; i < own->count; i++) {
        const int32_t position = listed[count] = reached[n_reached] = own->positions[i];
        const bool reaches = asks && s->fronts[i] + own->side->reach[position] + other->front >= 0;
        count += reaches;
        n_reached += !reaches & (s->fronts[i] + other->reached >= 0);
    }
    *n_reaching = count;
    for (int64_t i = 0; i < n_reached; i++)
        listed[count++] = reached[i];
    return count;
}

static fc_status multiply(const fc_tiler *tiler, const int32_t *a, int64_t n_a, const int32_t *b,
                          int64_t n_b) {
    /* The second list is the one that is transposed, so a self-join makes it the shorter. */
    const bool swaps = tiler->queries == tiler->rows && n_a < n_b;
    return swaps ? FC_KERNEL(tiler->isa, fc_join_tile)(tiler, b, n_b, a, n_a)
                 : FC_KERNEL(tiler->isa, fc_join_tile)(tiler, a, n_a, b, n_b);
}

fc_status fc_join_strips(fc_tiler *tiler, const fc_strip *a, const fc_strip *b) {
    const bool is_self = a->side == b->side;
    float least = 0, most = 0;
    if (a->cell >= 0 && b->cell >= 0 && !(is_self && a->cell == b->cell))
        measure_centers(tiler, a, b, &least, &most);
    if (!(least > 0x1p-40f))
        return multiply(tiler, a->positions, a->count, b->positions, b->count);
    const float gap =
        sqrtf(least) - a->side->strips->radii[a->number] - b->side->strips->radii[b->number];
    if (gap > 0 && gap > greatest_reach(a) && !(is_self && gap <= greatest_reach(b)))
        return FC_OK;
    if (tiler->idle > PATIENCE && tiler->idle++ % PATIENCE)
        return multiply(tiler, a->positions, a->count, b->positions, b->count);
    shadows of_a, of_b;
    int32_t from_a[FC_STRIP], from_b[FC_STRIP];
    int64_t a_reaching, b_reaching;
    cast_shadows(tiler, a, b, sqrtf(most), true, &of_a);
    cast_shadows(tiler, b, a, sqrtf(most), is_self, &of_b);
    const int64_t n_a = list_involved(a, &of_a, &of_b, true, from_a, &a_reaching);
    const int64_t n_b = list_involved(b, &of_b, &of_a, is_self, from_b, &b_reaching);
    tiler->idle = 10 * n_a * n_b < 9 * a->count * b->count ? 0 : tiler->idle + 1;
    if (4 * (n_a - a_reaching) * (n_b - b_reaching) < n_a * n_b)
        return multiply(tiler, from_a, n_a, from_b, n_b);
    FC_TRY(multiply(tiler, from_a, a_reaching, from_b, n_b));
    return multiply(tiler, from_a + a_reaching, n_a - a_reaching, from_b, b_reaching);
}
