/* Building the k-d tree (Friedman, Bentley and Finkel, 1977) in O(n log n).
 *
 * A node is cut in the column where a sample of it varies most, near the sample's mean, which tends
 * to fall between clusters. The cut moves to a whole number of leaves, with at least a quarter of
 * them on each side. Rows are moved as words: a rounded coordinate above the row number. These are
 * all different, so ties cannot slow the selection, and the boxes make up for the rounding. */
#include "neighbors/kdtree.h"

#include <math.h>
#include <string.h>

#include "base/pages.h"

enum { SAMPLE = 64, CHECK_EVERY = 1 << 18, COLUMN_BATCH = 32, AHEAD = 48 };

/* A subtree is one thread's task, and its scattered rows should fit the last-level cache. One of
 * fewer rows than the least isn't worth sharing. */
enum { SUBTREE_CELLS = 1 << 20, LEAST_SUBTREE = 2048 };

typedef struct {
    fc_run *run;
    fc_kdtree *tree;
    uint64_t *words;
    const int32_t *pending; /* nodes */
    int64_t subtree_rows;
} builder;

FC_INLINE int32_t row_of(uint64_t word) { return (int32_t)(uint32_t)word; }

/* Sets node->column and node->split from `count` evenly spaced rows. False if they are all equal.
 */
static bool choose_cut(const fc_space *space, const uint64_t *words, int64_t n, int64_t count,
                       fc_kd_node *node) {
    double widest = 0, scratch[2][COLUMN_BATCH];
    const int64_t step = n / count;
    for (int64_t first = 0; first < space->points.n_columns; first += COLUMN_BATCH) {
        const int64_t width = FC_MIN(COLUMN_BATCH, space->points.n_columns - first);
        const double *origin = fc_coordinates(space, row_of(words[0]), first, width, scratch[0]);
        double sums[COLUMN_BATCH] = {0}, squares[COLUMN_BATCH] = {0};
        for (int64_t i = 1; i < count; i++) {
            const double *x =
                fc_coordinates(space, row_of(words[i * step]), first, width, scratch[1]);
            for (int64_t c = 0; c < width; c++) {
                sums[c] += x[c] - origin[c];
                squares[c] += (x[c] - origin[c]) * (x[c] - origin[c]);
            }
        }
        for (int64_t c = 0; c < width; c++) {
            double mean = sums[c] / (double)count, spread = squares[c] - mean * sums[c];
            if (spread > widest) {
                widest = spread;
                node->column = (int32_t)(first + c);
                node->split = origin[c] + mean;
            }
        }
    }
    return widest > 0;
}

/* A word whose rank is near `rank`, from a sorted sample. It is never the least. */
static uint64_t choose_pivot(const uint64_t *words, int64_t n, int64_t rank) {
    uint64_t sample[31];
    const int64_t count = n > 4096 ? 31 : n > 256 ? 9 : FC_MIN(n, 3), step = n / count;
    const int64_t offset = (int64_t)((fc_mix(words[0]) >> 32) * (uint64_t)step >> 32);
    for (int64_t i = 0; i < count; i++) {
        uint64_t word = words[i * step + offset];
        for (int64_t j = 0; j < i; j++) {
            uint64_t lesser = FC_MIN(sample[j], word);
            word = FC_MAX(sample[j], word);
            sample[j] = lesser;
        }
        sample[i] = word;
    }
    /* Erring towards the middle leaves the rank in the smaller part. */
    int64_t pick = rank * count / n + (count > 3 ? (2 * rank < n ? 1 : -1) : 0);
    return sample[FC_MAX(pick, 1)];
}

/* Moves the words below the pivot to the front, and counts them. Both parts keep their order, so
 * that later passes read the rows forwards. */
static fc_status partition(fc_run *run, uint64_t *words, uint64_t *spare, int64_t n, uint64_t pivot,
                           int64_t *n_below) {
    int64_t below = 0;
    for (int64_t start = 0; start < n; start += CHECK_EVERY) {
        for (int64_t i = start, stop = FC_MIN(n, start + CHECK_EVERY); i < stop; i++) {
            const uint64_t word = words[i];
            words[below] = spare[i - below] = word;
            below += word < pivot;
        }
        if (n > CHECK_EVERY)
            FC_TRY(fc_check(run));
    }
    memcpy(words + below, spare, (n - below) * sizeof *words);
    *n_below = below;
    return FC_OK;
}

/* Moves the `rank` least words to the front. */
static fc_status select_least(fc_run *run, uint64_t *words, uint64_t *spare, int64_t n,
                              int64_t rank) {
    while (rank > 0 && rank < n) {
        int64_t below;
        FC_TRY(partition(run, words, spare, n, choose_pivot(words, n, rank), &below));
        if (rank < below) {
            n = below;
        } else {
            words += below;
            n -= below;
            rank -= below;
        }
    }
    return FC_OK;
}

/* A typical value, so that rounded differences from it keep the most detail. */
static double middle_of_three(const fc_space *space, const uint64_t *words, int64_t n,
                              int64_t column) {
    double a = fc_coordinate(space, row_of(words[n / 4]), column);
    double b = fc_coordinate(space, row_of(words[n / 2]), column);
    double c = fc_coordinate(space, row_of(words[n - n / 4]), column);
    return FC_MAX(FC_MIN(a, b), FC_MIN(FC_MAX(a, b), c));
}

FC_INLINE uint64_t word_of(double offset, uint64_t row) {
    uint64_t bits;
    memcpy(&bits, &offset, sizeof bits);
    return ((bits ^ ((0 - (bits >> 63)) | (uint64_t)1 << 63)) & ~(uint64_t)UINT32_MAX) | row;
}

FC_INLINE void make_words(fc_storage storage, fc_space space, int64_t column, double origin,
                          uint64_t *words, int64_t n) {
    space.points.storage = storage;
    for (int64_t i = 0; i < n; i++) {
        const uint32_t row = (uint32_t)words[i];
        FC_PREFETCH(fc_value_address(&space, row_of(words[FC_MIN(i + AHEAD, n - 1)]), column));
        words[i] = word_of(fc_coordinate(&space, row, column) - origin, row);
    }
}

static fc_status split_node(const builder *b, int32_t index) {
    const fc_space space = *b->tree->panel.space;
    fc_kd_node *node = &b->tree->nodes[index];
    uint64_t *words = b->words + node->begin;
    const int64_t n = node->end - node->begin, leaf_size = b->tree->leaf_size;
    const int64_t n_leaves = fc_ceil_div(n, leaf_size), fewest = fc_ceil_div(n_leaves, 4);
    int64_t on_left = n_leaves / 2;
    if (choose_cut(&space, words, n, FC_MIN(SAMPLE, 8 + n / 8), node) ||
        choose_cut(&space, words, n, n, node)) {
        const double origin = middle_of_three(&space, words, n, node->column);
        for (int64_t start = 0; start < n; start += CHECK_EVERY) {
#define MAKE(storage) \
    make_words(storage, space, node->column, origin, words + start, FC_MIN(n - start, CHECK_EVERY))
            FC_FOR_STORAGE(space.points.storage, MAKE);
            if (n > CHECK_EVERY)
                FC_TRY(fc_check(b->run));
        }
        /* The node's part of the panel is free until its leaves are filled. */
        uint64_t *spare = (uint64_t *)fc_panel_at(&b->tree->panel, node->begin);
        int64_t below;
        FC_TRY(partition(b->run, words, spare, n, word_of(node->split - origin, 0), &below));
        on_left = FC_MIN(FC_MAX((below + leaf_size / 2) / leaf_size, fewest), n_leaves - fewest);
        const int64_t beyond = on_left * leaf_size - below;
        FC_TRY(beyond > 0 ? select_least(b->run, words + below, spare, n - below, beyond)
                          : select_least(b->run, words, spare, below, below + beyond));
    }
    const int32_t middle = (int32_t)(node->begin + on_left * leaf_size);
    node->right = (int32_t)(index + 2 * on_left);
    node[1] = (fc_kd_node){.begin = node->begin, .end = middle};
    b->tree->nodes[node->right] = (fc_kd_node){.begin = middle, .end = node->end};
    return FC_OK;
}

static void fill_leaf(const builder *b, int32_t index) {
    fc_panel *panel = &b->tree->panel;
    const fc_kd_node node = b->tree->nodes[index];
    double *low = fc_kd_low(b->tree, index), *high = fc_kd_high(b->tree, index);
    for (int64_t place = node.begin; place < node.end; place++)
        panel->rows[place] = row_of(b->words[place]);
    fc_panel_fill(panel, node.begin, node.end);
    for (int64_t column = 0; column < panel->n_columns; column++) {
        double least = INFINITY, greatest = -INFINITY;
        for (int64_t place = node.begin; place < node.end; place += FC_GROUP) {
            const double *values = fc_panel_at(panel, place) + column * FC_GROUP;
            for (int lane = 0; lane < FC_GROUP; lane++) {
                least = FC_MIN(least, values[lane]);
                greatest = FC_MAX(greatest, values[lane]);
            }
        }
        low[column] = least;
        high[column] = greatest;
    }
}

static void join_boxes(fc_kdtree *tree, int32_t index) {
    fc_kd_node *node = &tree->nodes[index];
    const int64_t d = tree->panel.n_columns;
    const double *left = fc_kd_low(tree, index + 1), *right = fc_kd_low(tree, node->right);
    double *box = fc_kd_low(tree, index);
    for (int64_t c = 0; c < d; c++) {
        box[c] = FC_MIN(left[c], right[c]);
        box[d + c] = FC_MAX(left[d + c], right[d + c]);
    }
    node->split = (left[d + node->column] + right[node->column]) / 2;
}

static bool is_large(const builder *b, int32_t index) {
    return b->tree->nodes[index].end - b->tree->nodes[index].begin > b->subtree_rows;
}

/* Splits a large node once, or builds the whole subtree of a small one. */
static fc_status grow(void *context, int64_t item, int64_t end, int worker) {
    (void)end, (void)worker;
    const builder *b = context;
    const int32_t root = b->pending[item];
    const fc_kd_node *nodes = b->tree->nodes;
    if (is_large(b, root))
        return split_node(b, root);
    const int64_t n_leaves = fc_ceil_div(nodes[root].end - nodes[root].begin, b->tree->leaf_size);
    const int32_t last = (int32_t)(root + 2 * n_leaves - 2);
    for (int32_t index = root; index <= last; index++) {
        if (nodes[index].end - nodes[index].begin > b->tree->leaf_size)
            FC_TRY(split_node(b, index));
        else
            fill_leaf(b, index);
    }
    for (int32_t index = last; index >= root; index--)
        if (nodes[index].right)
            join_boxes(b->tree, index);
    return FC_OK;
}

fc_status fc_kdtree_build(fc_run *run, fc_kdtree *tree, const fc_space *space, const int32_t *rows,
                          int64_t count, int64_t leaf_size) {
    const int64_t d = fc_dimensions(space);
    const int64_t subtree_rows =
        FC_MIN(SUBTREE_CELLS / (d + 8), FC_MAX(count / (4 * fc_workers(run)), LEAST_SUBTREE));
    builder b = {.run = run, .tree = tree, .subtree_rows = FC_MAX(subtree_rows, leaf_size)};
    int32_t *queue; /* the large nodes and their children, level by level */
    *tree = (fc_kdtree){.n_nodes = 2 * fc_ceil_div(count, leaf_size) - 1, .leaf_size = leaf_size};
    const int64_t capacity = fc_round_up(count, leaf_size);
    FC_TRY(fc_panel_init(run, &tree->panel, space, capacity));
    memset(fc_panel_at(&tree->panel, capacity - leaf_size), 0, leaf_size * d * sizeof(double));
    FC_NEW(run, tree->nodes, tree->n_nodes);
    FC_NEW(run, tree->boxes, tree->n_nodes * 2 * d);
    FC_NEW(run, b.words, count);
    FC_NEW(run, queue, tree->n_nodes);
    FC_TOUCH(run, b.words, count);
    for (int64_t i = 0; i < count; i++)
        b.words[i] = (uint64_t)(rows ? rows[i] : i);
    tree->panel.count = count;
    tree->nodes[0] = (fc_kd_node){.end = (int32_t)count};
    queue[0] = 0;
    int64_t n_queued = 1;
    for (int64_t done = 0; done < n_queued;) {
        b.pending = queue + done;
        FC_TRY(fc_parallel_for(run, n_queued - done, 1, grow, &b));
        for (int64_t level_end = n_queued; done < level_end; done++)
            if (is_large(&b, queue[done])) {
                queue[n_queued++] = queue[done] + 1;
                queue[n_queued++] = tree->nodes[queue[done]].right;
            }
    }
    while (n_queued--)
        if (is_large(&b, queue[n_queued]))
            join_boxes(tree, queue[n_queued]);
    FC_FREE_ALL(run, queue, b.words);
    return FC_OK;
}

void fc_kdtree_free(fc_run *run, fc_kdtree *tree) {
    fc_panel_free(run, &tree->panel);
    FC_FREE_ALL(run, tree->nodes, tree->boxes);
    *tree = (fc_kdtree){0};
}
