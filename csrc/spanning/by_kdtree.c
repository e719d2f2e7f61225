/* Boruvka's method in few columns. One k-d tree gives the lists and answers the searches, and its
 * order keeps the rows of a component close together in memory. */
#include "spanning/by_kdtree.h"

#include <string.h>

enum { BLOCKS_PER_TASK = 256 };

/* The bits of a normal float, which differ for all owners. */
FC_INLINE float tag_of(int32_t owner) {
    const uint32_t bits = ((uint32_t)owner >> 1) + 0x01000000u + ((uint32_t)owner << 31);
    float tag;
    memcpy(&tag, &bits, sizeof tag);
    return tag;
}

static fc_status tag_leaves(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_exit_tree *t = context;
    const fc_forest *f = t->forest;
    for (int64_t block = begin; block < end; block++) {
        const fc_kd_node leaf = t->tree->nodes[t->leaves[block]];
        fc_branch *branch = &t->branches[t->leaves[block]];
        int32_t differing = 0;
        for (int32_t place = leaf.begin; place < leaf.end; place++) {
            t->tags[place] = tag_of(f->owners[place]);
            differing |= f->owners[place] ^ f->owners[leaf.begin];
        }
        branch->owner = differing ? 0 : t->tags[leaf.begin];
        if (branch->least_core < INFINITY)
            continue;
        for (int32_t place = leaf.begin; place < leaf.end; place++)
            branch->least_core = FC_MIN(branch->least_core, f->cores[place]);
    }
    return FC_OK;
}

static fc_status search_tree(void *context, fc_forest *forest) {
    fc_exit_tree *t = context;
    const int64_t n_blocks = fc_ceil_div(forest->rows.count, FC_BLOCK);
    t->forest = forest;
    FC_TRY(fc_parallel_for(forest->run, n_blocks, BLOCKS_PER_TASK, tag_leaves, t));
    for (int64_t node = t->tree->n_nodes - 1; node >= 0; node--) {
        if (!t->tree->nodes[node].right)
            continue;
        const fc_branch left = t->branches[node + 1],
                        right = t->branches[t->tree->nodes[node].right];
        t->branches[node].owner = left.owner == right.owner ? left.owner : 0;
        t->branches[node].least_core = FC_MIN(left.least_core, right.least_core);
    }
    return fc_parallel_for(forest->run, n_blocks, 16, FC_KERNEL(forest->run->isa, fc_find_exits),
                           t);
}

static fc_status link_branches(fc_run *run, fc_exit_tree *t) {
    const fc_kdtree *tree = t->tree;
    const int64_t n_blocks = fc_ceil_div(tree->panel.count, FC_BLOCK);
    FC_NEW(run, t->branches, tree->n_nodes);
    FC_NEW(run, t->leaves, n_blocks);
    FC_NEW_ZEROED(run, t->tags, n_blocks * FC_BLOCK);
    FC_NEW_ZEROED(run, t->scratch, fc_workers(run) * fc_exit_scratch(tree));
    for (int32_t node = 0; node < tree->n_nodes; node++) {
        t->branches[node].least_core = INFINITY;
        if (tree->nodes[node].right)
            t->branches[node + 1].parent = t->branches[tree->nodes[node].right].parent = node;
        else
            t->leaves[tree->nodes[node].begin / FC_BLOCK] = node;
    }
    return FC_OK;
}

fc_status fc_span_by_kdtree(fc_run *run, const fc_spanning *job, fc_edges *edges) {
    const int64_t n = job->rows.count, k = job->n_listed;
    fc_index index;
    FC_TRY(fc_index_build(run, &index, job->rows, job->rows, INFINITY, FC_TREE));
    fc_exit_tree t = {.tree = &index.tree};
    fc_forest forest = {run, {job->rows.space, index.rows, n}, .lists = {.k = k}};
    FC_NEW(run, forest.lists.distances, n * k);
    FC_NEW(run, forest.lists.rows, n * k);
    FC_TRY(fc_k_nearest_places(run, &index, forest.lists));
    FC_TRY(link_branches(run, &t));
    FC_TRY(fc_grow_forest(&forest, job, &(fc_searcher){&t, search_tree, 1}, edges));
    FC_FREE_ALL(run, t.branches, t.leaves, t.tags, t.scratch);
    fc_index_free(run, &index);
    return FC_OK;
}
