/* Chooses between Boruvka's method, on an index, and Prim's, which measures every pair. */
#include "spanning/tree.h"

#include "spanning/methods.h"
#include "spanning/site_index.h"

fc_status fc_spanning_tree(fc_run *run, const fc_space *space, fc_edges *edges) {
    FC_TRY((fc_site_index_pays(space) ? fc_boruvka : fc_prim)(run, space, edges));
    for (fc_edge *edge = edges->list; edge < edges->list + edges->count; edge++)
        edge->length = fc_finish(space, edge->length);
    return fc_edges_sort(run, edges, 0, FC_BY_LENGTH_THEN_ROWS);
}
