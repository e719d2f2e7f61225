/* The clusters of one component while they merge, and the two stores of the links between them.
 *
 * As in SciPy, the rows are clusters 0 .. m - 1 and each merge makes the next number. A pair
 * belongs to its newer cluster. A cluster's pairs can then only vanish, so its best goodness so
 * far is an upper bound, and a merge changes nothing but the new cluster's own record. */
#ifndef FC_ROCK_CLUSTERS_H
#define FC_ROCK_CLUSTERS_H

#include "rock/links.h"

typedef struct {
    fc_run *run;
    const rock_component *component;
    int32_t *sizes;       /* by cluster; 0 once merged, dropped or kept out */
    const double *excess; /* by size: n^e - n, whose differences don't cancel as e nears 1 */
} rock_clusters;

typedef struct {
    double goodness; /* 0: no link */
    int32_t partner;
} rock_choice;

typedef struct rock_store {
    /* The best of the older clusters. Several threads may ask at once before any merge. */
    rock_choice (*best)(struct rock_store *store, int32_t cluster);
    /* Makes `merged` out of `newer` and `older`. The sizes already say so. */
    fc_status (*merge)(struct rock_store *store, int32_t newer, int32_t older, int32_t merged);
    /* The cluster's size has been set to 0. */
    void (*drop)(struct rock_store *store, int32_t cluster);
    void (*close)(struct rock_store *store);
} rock_store;

fc_status rock_table_store(const rock_clusters *clusters, rock_store **store);
fc_status rock_list_store(const rock_clusters *clusters, rock_store **store);

/* Offers `partner` to a cluster of `size` rows. Of equally good partners the newest wins. */
FC_INLINE void rock_offer(const rock_clusters *clusters, rock_choice *choice, int32_t size,
                          int32_t partner, int64_t links) {
    const double *excess = clusters->excess;
    int32_t other = clusters->sizes[partner];
    double goodness = (double)links / (excess[size + other] - (excess[size] + excess[other]));
    if (goodness >= choice->goodness && (goodness > choice->goodness || partner > choice->partner))
        *choice = (rock_choice){goodness, partner};
}

/* Sweeps over a table's rows. `single` is -1 at the slots that are still single rows, else 0. The
 * strongest is the last of the single slots with the most links, or -1 if none has any. */
FC_DECLARE_KERNEL(int64_t, rock_strongest_narrow,
                  (const uint16_t *links, const int16_t *single, int64_t n));
FC_DECLARE_KERNEL(int64_t, rock_strongest_wide,
                  (const int64_t *links, const int16_t *single, int64_t n));
/* sums = (more ? more : 0) + (first ? first : 0) + (second ? second : sums) */
FC_DECLARE_KERNEL(void, rock_add_rows,
                  (int64_t *sums, const int64_t *more, const uint16_t *first,
                   const uint16_t *second, int64_t n));

#endif
