/* The tree of complete, average or weighted linkage by cosine, from rounded products. */
#ifndef FC_TABLE_CHAIN_H
#define FC_TABLE_CHAIN_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* At most. */
double fc_bytes_of_chain(const fc_run *run, const fc_groups *rows);

/* For single, dense rows with a `doubt`. Adds all the merges, or stops early, at a close call or
 * where 16 bits leave too much open. Only complete linkage gets heights better than the doubt. */
fc_status fc_chain_over_table(fc_run *run, const fc_groups *rows, fc_edges *merges);

#endif
