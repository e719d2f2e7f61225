/* The links between the rows of one component, by slot: as a full table, or as a list for each. */
#ifndef FC_ROCK_LINKS_H
#define FC_ROCK_LINKS_H

#include "base/arena.h"
#include "rock/components.h"

enum { LINK_TILE = 128 };

/* Symmetric, and zero beyond the component's rows. The diagonal holds degrees, not links. */
typedef struct {
    uint16_t *counts;
    int64_t side; /* a multiple of LINK_TILE */
} link_table;

fc_status link_table_count(fc_run *run, const rock_component *component, link_table *table);

typedef struct {
    int32_t other, count;
} row_link;

typedef struct {
    row_link **of_slot;
    int32_t *lengths;
    fc_arena *arenas;
    int n_arenas;
} link_lists;

fc_status link_lists_count(fc_run *run, const rock_component *component, bool sorted,
                           link_lists *lists);
void link_lists_free(fc_run *run, link_lists *lists);

/* The neighbour sets as bits, twice: each row's non-zero words, and panels of LINK_TILE rows laid
 * word by word, so that one broadcast word meets a vector of other rows. */
typedef struct {
    uint32_t place, bits;
} link_word;

typedef struct {
    int64_t words; /* in a row */
    uint32_t *panels;
    link_word *nonzero;
    int64_t *starts;
    int32_t *lengths;
} link_bits;

/* Fills the table's tile of the rows from `first` and the columns from `second`, and its mirror. */
FC_DECLARE_KERNEL(void, link_table_tile,
                  (const link_bits *bits, int64_t first, int64_t second, const link_table *table));

#endif
