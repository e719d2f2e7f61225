/* Each tie counts for the merge that first joins its ends. A union-find forest by size, never
 * compressed, finds that merge, so the cost is O(ties x log(leaves)). */
#include "communities/branches.h"

typedef struct {
    int32_t above, merge; /* the leaf that it hangs from, and since which merge */
} leaf_link;

static fc_status link_leaves(fc_run *run, const double *merges, int64_t n_leaves,
                             fc_branch *branches, leaf_link *links) {
    int32_t *heads;
    FC_NEW(run, heads, 2 * n_leaves - 1);
    for (int32_t leaf = 0; leaf < n_leaves; leaf++)
        heads[leaf] = leaf, links[leaf] = (leaf_link){leaf, INT32_MAX};
    for (int64_t at = n_leaves; at < 2 * n_leaves - 1; at++, merges += 4) {
        const int64_t a = (int64_t)merges[0], b = (int64_t)merges[1];
        const int64_t lesser = branches[a].rows < branches[b].rows ? a : b;
        heads[at] = heads[a + b - lesser];
        links[heads[lesser]] = (leaf_link){heads[at], (int32_t)at};
        branches[at].rows = branches[a].rows + branches[b].rows;
    }
    FC_FREE_ALL(run, heads);
    return FC_OK;
}

static int32_t smallest_branch_with(const leaf_link *links, int32_t a, int32_t b) {
    int32_t branch = a;
    while (a != b) {
        const int32_t earlier = links[a].merge < links[b].merge ? a : b;
        b = earlier == a ? b : a;
        branch = links[earlier].merge, a = links[earlier].above;
    }
    return branch;
}

fc_status fc_weigh_branches(fc_run *run, const fc_ties *graph, const int32_t *leaves,
                            const double *merges, int64_t n_leaves, fc_branch *branches) {
    leaf_link *links;
    FC_NEW(run, links, n_leaves);
    for (int64_t row = 0; row < graph->n_rows; row++)
        branches[leaves[row]].rows++, branches[leaves[row]].volume += graph->degrees[row];
    FC_TRY(link_leaves(run, merges, n_leaves, branches, links));
    for (int64_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        const int32_t own = leaves[row];
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++) {
            const int32_t other = leaves[graph->others[at]];
            if (other <= own)
                branches[smallest_branch_with(links, own, other)].within += graph->weights[at];
        }
    }
    for (int64_t at = 0; at < 2 * n_leaves - 1; at++) {
        fc_branch *own = branches + at;
        /* Ties within a leaf were met at both ends, and halving it would cut about half of them. */
        own->leaving = own->volume - (at < n_leaves ? 1 : 2) * own->within;
        own->within /= at < n_leaves ? 4 : 1;
        for (int side = 0; side < 2 && at >= n_leaves; side++) {
            const fc_branch *part = branches + (int64_t)merges[4 * (at - n_leaves) + side];
            own->volume += part->volume, own->leaving += part->leaving;
            own->within = FC_MAX(own->within, part->within);
        }
    }
    FC_FREE_ALL(run, links);
    return FC_OK;
}
