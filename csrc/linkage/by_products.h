/* Linkage of long rows, with dot products as a filter. */
#ifndef FC_BY_PRODUCTS_H
#define FC_BY_PRODUCTS_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* Among so few rows of so many columns, all pairs take less time than the clusters' means. */
enum { FC_FEW_ROWS = 256, FC_VERY_LONG = 4096 };

/* Whether products give the very distances of record: those of sparse Euclidean whole numbers. */
bool fc_products_are_exact(const fc_space *space);

/* Adds all the merges of single rows, not yet sorted. It adds none if products don't pay, or if
 * they leave a close call. */
fc_status fc_linkage_by_products(fc_run *run, fc_groups rows, fc_edges *merges);

#endif
