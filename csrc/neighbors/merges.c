/* The room for merges. */
#include "neighbors/merges.h"

enum { APART = 512 }; /* also takes the padding of each row */

int64_t fc_most_stored(fc_rows rows) {
    const int64_t *starts = rows.space->sparse.indptr;
    int64_t most = 0;
    for (int64_t i = 0; i < rows.count; i++)
        most = FC_MAX(most, starts[fc_row_at(rows, i) + 1] - starts[fc_row_at(rows, i)]);
    return most;
}

fc_status fc_new_mergers(fc_run *run, int64_t of_query, int64_t of_row, fc_merger **mergers) {
    const int64_t room = of_query + FC_MERGE_WAYS * of_row + APART;
    fc_merger all;
    FC_NEW(run, *mergers, fc_workers(run));
    FC_NEW(run, all.columns, fc_workers(run) * room);
    FC_NEW(run, all.values, fc_workers(run) * room);
    for (int w = 0; w < fc_workers(run); w++)
        (*mergers)[w] = (fc_merger){all.columns + w * room, all.values + w * room};
    return FC_OK;
}

void fc_free_mergers(fc_run *run, fc_merger *mergers) {
    FC_FREE_ALL(run, mergers->columns, mergers->values, mergers);
}
