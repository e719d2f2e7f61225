/* The k nearest rows among sparse points. */
#ifndef FC_SPARSE_TOP_K_H
#define FC_SPARSE_TOP_K_H

#include "neighbors/top_k.h"

/* For a space with FC_HAS_POSTINGS. The rows must rise. */
fc_status fc_sparse_top_k(fc_run *run, fc_rows rows, fc_rows queries, fc_ranked ranked);

#endif
