/* The frame, and the storage of rounded rows. */
#include "neighbors/rounded.h"

#include <string.h>

enum { FRAME_ROWS = 64, TRIMMINGS = 4 };

bool fc_has_bytes(const fc_run *run) { return run->dots_isa != FC_BASELINE; }

static double median_of(const double *values, int count) {
    for (int i = 0;; i++) {
        int below = 0, up_to = 0;
        for (int j = 0; j < count; j++) {
            below += values[j] < values[i];
            up_to += values[j] <= values[i];
        }
        if (below <= count / 2 && count / 2 < up_to)
            return values[i];
    }
}

/* In strands, so that no addition waits for the one before. */
static double squared_gap(const double *x, const double *y, int64_t d) {
    enum { STRANDS = 8 };
    double strands[STRANDS] = {0}, total = 0;
    int64_t c = 0;
    for (; c + STRANDS <= d; c += STRANDS)
        for (int i = 0; i < STRANDS; i++)
            strands[i] += (x[c + i] - y[c + i]) * (x[c + i] - y[c + i]);
    for (; c < d; c++)
        total += (x[c] - y[c]) * (x[c] - y[c]);
    for (int i = 0; i < STRANDS; i++)
        total += strands[i];
    return total;
}

/* Dividing by a length errs by a share of 1, which would blur unit rows that lie close together. */
static bool suits_floats(const fc_frame *frame, const fc_space *space) {
    return space->points.storage != FC_FLOAT64 && frame->scale > 0x1p-30 &&
           frame->scale < (space->lengths ? 64 : 0x1p60);
}

static void narrow_the_origin(fc_frame *frame) {
    float *narrow = (float *)(frame->origin + frame->n_columns);
    for (int64_t c = 0; c < frame->n_columns; c++)
        frame->origin[c] = narrow[c] = (float)frame->origin[c];
    frame->narrow_origin = narrow;
}

/* The mean of a sample, without rows so far out that they would drag it off the rest. */
fc_status fc_frame_around(fc_run *run, fc_rows rows, fc_frame *frame) {
    const int64_t d = fc_dimensions(rows.space);
    int count = (int)FC_MIN(rows.count, FRAME_ROWS);
    int32_t sample[FRAME_ROWS];
    double squares[FRAME_ROWS], *scratch, *origin, typical = 0;
    FC_NEW(run, origin, 2 * d); /* and its narrow form */
    FC_NEW(run, scratch, d);
    for (int i = 0; i < count; i++)
        sample[i] = fc_row_at(rows, count == rows.count ? i : (int64_t)(fc_mix(i) % rows.count));
    for (int round = 0, before = 0; round < TRIMMINGS && count != before; round++) {
        memset(origin, 0, d * sizeof *origin);
        for (int i = 0; i < count; i++) {
            const double *row = fc_coordinates(rows.space, sample[i], 0, d, scratch);
            for (int64_t c = 0; c < d; c++)
                origin[c] += row[c] * (1.0 / count);
        }
        for (int i = 0; i < count; i++) {
            const double *row = fc_coordinates(rows.space, sample[i], 0, d, scratch);
            squares[i] = squared_gap(row, origin, d);
        }
        typical = median_of(squares, count);
        before = count;
        count = 0;
        for (int i = 0; i < before; i++)
            if (squares[i] <= 25 * typical)
                sample[count++] = sample[i];
    }
    fc_free(run, scratch);
    *frame = (fc_frame){origin, typical > 1e-280 ? 1 / sqrt(typical) : 1, d, false, NULL};
    if (suits_floats(frame, rows.space))
        narrow_the_origin(frame);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_rounded *rounded;
    float *scratch;
    int64_t scratch_size;
} rounding_job;

static fc_status round_range(void *context, int64_t begin, int64_t end, int worker) {
    const rounding_job *job = context;
    FC_KERNEL(job->run->dots_isa, fc_round_range)(job->rounded, begin, end,
                                                  job->scratch + worker * job->scratch_size);
    return FC_OK;
}

fc_status fc_round_again(fc_run *run, fc_rounded *rounded) {
    const int64_t d = rounded->frame.n_columns;
    rounding_job job = {run, rounded, NULL, fc_rounding_scratch(d) + 1024};
    FC_NEW_ZEROED(run, job.scratch, job.scratch_size * fc_workers(run));
    FC_TRY(fc_parallel_for(run, rounded->rows.count, 1 + (1 << 16) / d, round_range, &job));
    fc_free(run, job.scratch);
    return FC_OK;
}

fc_status fc_round_rows(fc_run *run, const fc_frame *frame, fc_rows rows, fc_rounded *rounded) {
    const int64_t n_words = fc_ceil_div(frame->n_columns, frame->in_bytes ? 4 : 2);
    const int64_t stride = n_words > 64 ? fc_round_up(n_words, 16) : n_words;
    *rounded = (fc_rounded){*frame, rows, n_words, stride, NULL, NULL};
    FC_NEW(run, rounded->words, rows.count * stride + FC_OVERREAD_WORDS);
    FC_NEW(run, rounded->roundings, rows.count);
    memset(rounded->words + rows.count * stride, 0, FC_OVERREAD_WORDS * sizeof *rounded->words);
    return fc_round_again(run, rounded);
}

void fc_rounded_free(fc_run *run, fc_rounded *rounded) {
    FC_FREE_ALL(run, rounded->words, rounded->roundings);
    *rounded = (fc_rounded){0};
}
