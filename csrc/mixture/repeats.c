/* A column is determined if it is equal wherever the other is, or only rises or falls with it, more
 * often than chance would have it. Columns with more distinct values come first, and else earlier
 * ones; rows with equal cells are taken in their order. Most pairs of columns are ruled out by
 * their first few rows, and the others cost O(n). */
#include "mixture/repeats.h"

#include <math.h>

#include "base/sort.h"

#define SURPRISE 20 /* the exceptions that chance would have made, where there are none */
#define LEAST_COVER 0.8

typedef struct {
    const fc_column_table *table;
    double *disagreements; /* by column: the chance that two rows differ */
    /* Of the column that may determine others. */
    const double *cells;
    int32_t *rising, n_filled;
    int32_t *ties, n_ties; /* places in `rising` whose cell equals the next */
} finder;

static const double *cells_of(const finder *job, int32_t column) {
    return job->table->cells + (int64_t)column * job->table->n_rows;
}

/* Returns the number of distinct values. By row, `firsts` gets the place of the first equal one. */
static int32_t survey(finder *job, int32_t column, int32_t *firsts) {
    const int64_t *order = job->table->order + (int64_t)column * job->table->n_rows;
    const double *cells = job->cells = cells_of(job, column);
    int32_t variety = 0, first = 0, at = 0;
    double agreeing = 0;
    job->n_ties = 0;
    for (; at < job->table->n_rows && !isnan(cells[order[at]]); at++) {
        const bool is_new = !at || cells[order[at]] != cells[order[at - 1]];
        firsts[order[at]] = first = is_new ? at : first;
        variety += is_new;
        agreeing += 2 * (at - first) + 1;
        job->ties[job->n_ties] = at - 1;
        job->n_ties += !is_new;
    }
    job->n_filled = at;
    job->disagreements[column] = 1 - agreeing / FC_MAX((double)at * at, 1);
    return variety;
}

/* `space` has two for each row. */
static void turn_to(finder *job, int32_t column, int32_t *space) {
    int32_t *firsts = space, *next = space + job->table->n_rows;
    survey(job, column, firsts);
    for (int32_t at = 0; at < job->n_filled; at++)
        next[at] = at;
    for (int32_t row = 0; row < job->table->n_rows; row++)
        if (!isnan(job->cells[row]))
            job->rising[next[firsts[row]]++] = row;
}

static double step_at(const finder *job, int32_t column, int32_t at) {
    return fabs(cells_of(job, column)[job->rising[at + 1]] -
                cells_of(job, column)[job->rising[at]]);
}

static bool is_constant_within_ties(const finder *job, int32_t column) {
    for (int32_t i = 0; i < job->n_ties; i++)
        if (step_at(job, column, job->ties[i]) > 0)
            return false;
    int32_t n_equal = 0;
    for (int32_t i = 0; i < job->n_ties; i++) {
        if (step_at(job, column, job->ties[i]) != 0)
            continue;
        int32_t other = 0; /* copies of a whole row prove nothing */
        while (other < job->table->n_columns && !(step_at(job, other, job->ties[i]) > 0))
            other++;
        n_equal += other < job->table->n_columns;
        if (n_equal * job->disagreements[column] >= SURPRISE)
            return true;
    }
    return false;
}

static bool is_in_step(const finder *job, int32_t column) {
    const double *cells = cells_of(job, column);
    int32_t n_up = 0, n_down = 0;
    double last = NAN;
    for (int32_t at = 0; at < job->n_filled && !(n_up && n_down); at++) {
        const double cell = cells[job->rising[at]];
        n_up += cell > last;
        n_down += cell < last;
        last = isnan(cell) ? last : cell;
    }
    return !(n_up && n_down) && n_up + n_down >= SURPRISE;
}

static bool is_covered(const finder *job, int32_t column) {
    const double *cells = cells_of(job, column);
    int32_t n_filled = 0, n_both = 0;
    for (int32_t row = 0; row < job->table->n_rows; row++) {
        n_filled += !isnan(cells[row]);
        n_both += !isnan(cells[row]) && !isnan(job->cells[row]);
    }
    return n_both >= LEAST_COVER * n_filled;
}

fc_status fc_find_repeats(fc_run *run, const fc_column_table *table, int32_t *sources) {
    const int32_t n_columns = table->n_columns;
    finder job = {.table = table};
    int32_t *space, *turns;
    uint64_t *keys;
    FC_NEW(run, space, 4 * (int64_t)table->n_rows + n_columns);
    FC_NEW(run, keys, n_columns);
    FC_NEW(run, job.disagreements, n_columns);
    job.rising = space + 2 * (int64_t)table->n_rows;
    job.ties = job.rising + table->n_rows;
    turns = job.ties + table->n_rows;
    for (int32_t column = 0; column < n_columns; column++) {
        keys[column] = (uint64_t)(table->n_rows - survey(&job, column, space));
        turns[column] = column;
        sources[column] = -1;
    }
    FC_TRY(fc_sort_by_key(run, keys, turns, n_columns));
    for (int32_t turn = 0; turn < n_columns; turn++) {
        const int32_t a = turns[turn];
        if (sources[a] >= 0)
            continue;
        turn_to(&job, a, space);
        for (int32_t later = turn + 1; later < n_columns; later++) {
            const int32_t b = turns[later];
            if (sources[b] >= 0 || job.disagreements[b] == 0)
                continue;
            const bool are_numbers = table->is_number[a] && table->is_number[b];
            if ((is_constant_within_ties(&job, b) || (are_numbers && is_in_step(&job, b))) &&
                is_covered(&job, b))
                sources[b] = a;
            if (later % 64 == 0)
                FC_TRY(fc_check(run));
        }
    }
    FC_FREE_ALL(run, space, keys, job.disagreements);
    return FC_OK;
}
