/* A few sparse rows in the columns that they store, so that dense centres among them are short. */
#ifndef FC_CENTERS_OWN_COLUMNS_H
#define FC_CENTERS_OWN_COLUMNS_H

#include "base/run.h"
#include "centers/model.h"

typedef struct {
    fc_members members;
    int32_t *columns; /* rising, in the numbers that they had; NULL if the rows are as they were */
} fc_own_columns;

/* Copies the rows, unless they are dense or store too many values to gain by it. */
fc_status fc_own_columns_open(fc_run *run, const fc_members *members, fc_own_columns *own);
/* Frees the copy, but not its list of columns. */
void fc_own_columns_drop_rows(fc_run *run, fc_own_columns *own);

/* Copies a line in those columns to a whole one, which is all zeros. */
void fc_spread_columns(const fc_own_columns *own, const double *from, double *to);

#endif
