/* Numbers the distinct texts of a column in Arrow's string-view layout, as polars holds them. */
#ifndef FC_TEXTS_H
#define FC_TEXTS_H

#include "base/run.h"

/* The structures of Arrow's C data and stream interfaces. */
typedef struct fc_arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct fc_arrow_schema **children, *dictionary;
    void (*release)(struct fc_arrow_schema *);
    void *private_data;
} fc_arrow_schema;

typedef struct fc_arrow_array {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct fc_arrow_array **children, *dictionary;
    void (*release)(struct fc_arrow_array *);
    void *private_data;
} fc_arrow_array;

typedef struct fc_arrow_stream {
    int (*get_schema)(struct fc_arrow_stream *, fc_arrow_schema *);
    int (*get_next)(struct fc_arrow_stream *, fc_arrow_array *);
    const char *(*get_last_error)(struct fc_arrow_stream *);
    void (*release)(struct fc_arrow_stream *);
    void *private_data;
} fc_arrow_stream;

typedef struct {
    const char *bytes; /* inside the array */
    int64_t length;
} fc_text;

/* Codes go by first appearance, with -1 for a null. Allocates *texts, which is by code. */
fc_status fc_factorize_texts(fc_run *run, const fc_arrow_array *array, int32_t *codes,
                             fc_text **texts, int64_t *n_texts);

#endif
