/* Each rule is a few sweeps over the distinct values. Figures are taken from offsets to one of the
 * values, so an exact shift of a column shifts only its origin. Of equally common values, the
 * lowest is the usual one. */
#include "mixture/columns.h"

#include <float.h>
#include <math.h>

#include "mixture/arrays.h"

#define USUAL_SHARE 0.7
#define SPIKE_SHARE 0.3 /* or this share, and SPIKE_HEIGHT times the next commonest value */
#define SPIKE_HEIGHT 4
#define MOST_SKEW 1.0
#define KNEE_QUANTILE 0.05 /* with zeros, logs are near linear below this quantile of the rest */
#define AS_ZERO 1e-5       /* of that quantile */
#define LIMIT 4.0          /* standard deviations */
#define COMMON_SHARE 0.05

enum { MOST_CLIPPINGS = 8 };

void fc_merge_ties(fc_tally *tally) {
    double *values = tally->values, *masses = tally->masses;
    int64_t count = 0;
    for (int64_t i = 0; i < tally->count && values[i] == values[i]; i++) {
        if (!count || values[i] != values[count - 1]) {
            values[count] = values[i];
            masses[count++] = 0;
        }
        masses[count - 1]++;
    }
    tally->count = count;
}

static double total_mass(const fc_tally *tally) {
    double total = 0;
    for (int64_t i = 0; i < tally->count; i++)
        total += tally->masses[i];
    return total;
}

static double quantile(const fc_tally *tally, double share) {
    const double wanted = share * total_mass(tally);
    int64_t at = 0;
    for (double passed = tally->masses[0]; passed < wanted && at < tally->count - 1;)
        passed += tally->masses[++at];
    return tally->values[at];
}

/* Copies all values but one into the arrays of `out`. */
static void leave_out(const fc_tally *tally, double value, fc_tally *out) {
    out->count = 0;
    for (int64_t i = 0; i < tally->count; i++) {
        out->values[out->count] = tally->values[i];
        out->masses[out->count] = tally->masses[i];
        out->count += tally->values[i] != value;
    }
}

typedef struct {
    double spread, skew;
} shape;

static double clipped(double offset, double reach) { return FC_MAX(FC_MIN(offset, reach), -reach); }

/* Of the offsets from `origin`, cut off at `reach`. No power of a large one is taken. */
static shape shape_of(const fc_tally *tally, double origin, double reach) {
    double total = 0, mean = 0, squares = 0, cubes = 0;
    for (int64_t i = 0; i < tally->count; i++) {
        total += tally->masses[i];
        mean += clipped(tally->values[i] - origin, reach) * tally->masses[i];
    }
    mean /= total;
    const double lowest = clipped(tally->values[0] - origin, reach) - mean;
    const double highest = clipped(tally->values[tally->count - 1] - origin, reach) - mean;
    const double largest = FC_MAX(fabs(lowest), fabs(highest));
    if (largest == 0)
        return (shape){0, 0};
    for (int64_t i = 0; i < tally->count; i++) {
        const double z = (clipped(tally->values[i] - origin, reach) - mean) / largest;
        squares += z * z * tally->masses[i];
        cubes += z * z * tally->masses[i] * z;
    }
    const double spread = sqrt(squares / total);
    return (shape){largest * spread, squares > 0 ? cubes / squares / spread : 0};
}

static double skew_of(const fc_tally *tally) {
    return shape_of(tally, tally->values[0], INFINITY).skew;
}

/* A value that no bell curve could hold, such as 0 for no purchase or 40 hours; or NaN. */
static double usual_value(const fc_tally *tally) {
    int64_t top = 0;
    double next = 0;
    for (int64_t i = 1; i < tally->count; i++) {
        next = FC_MAX(next, FC_MIN(tally->masses[i], tally->masses[top]));
        top = tally->masses[i] > tally->masses[top] ? i : top;
    }
    const double total = total_mass(tally);
    const double spike = FC_MAX(SPIKE_SHARE, SPIKE_HEIGHT * (next / total));
    return tally->masses[top] / total >= FC_MIN(USUAL_SHARE, spike) ? tally->values[top] : NAN;
}

/* The middle value and the standard deviation. */
static void centre(const fc_tally *tally, fc_scale *scale) {
    if (!tally->count)
        return;
    scale->origin = quantile(tally, 0.5);
    const double spread = shape_of(tally, scale->origin, INFINITY).spread;
    scale->unit = spread == 0 ? 1 : spread;
}

/* Far values must not set the unit. */
static void narrow_unit(const fc_tally *tally, fc_scale *scale) {
    const double farthest =
        FC_MAX(scale->origin - tally->values[0], tally->values[tally->count - 1] - scale->origin);
    for (int round = 0; round < MOST_CLIPPINGS && farthest > LIMIT * scale->unit; round++) {
        const double spread = shape_of(tally, scale->origin, LIMIT * scale->unit).spread;
        scale->unit = spread == 0 ? scale->unit : spread;
    }
}

/* That of the widest step at a common value, which a cluster could otherwise shrink onto. */
static double rounding_of(const fc_tally *tally, double unit) {
    const double *values = tally->values, common = COMMON_SHARE * total_mass(tally);
    const int64_t last = tally->count - 1, second = FC_MIN(1, last - 1), late = FC_MAX(last - 2, 0);
    double lightest = INFINITY, narrowest = INFINITY, widest = 0;
    for (int64_t i = 0; i <= last; i++)
        lightest = FC_MIN(lightest, tally->masses[i]);
    for (int64_t i = 0; i <= last; i++) {
        const double below =
            i ? values[i] - values[i - 1] : 2 * (values[second + 1] - values[second]);
        const double above =
            i < last ? values[i + 1] - values[i] : 2 * (values[late + 1] - values[late]);
        narrowest = FC_MIN(narrowest, FC_MIN(below, above));
        if (tally->masses[i] >= common && tally->masses[i] > lightest)
            widest = FC_MAX(widest, FC_MIN(below, above));
    }
    const double width = FC_MIN(FC_MAX(widest, narrowest) / unit, 2);
    return width * width / 12;
}

/* A value that is all but 0, such as what rounding leaves of a balance, would have a far log that
 * skews the column the other way. No value over the knee may overflow. */
static double knee_of(const fc_tally *tally, fc_tally *spare) {
    leave_out(tally, 0, spare);
    const double lowest = tally->values[0], low = fabs(quantile(spare, KNEE_QUANTILE));
    const double largest = FC_MAX(-lowest, tally->values[tally->count - 1]);
    return FC_MAX(lowest > AS_ZERO * low ? lowest / 1024 : low,
                  FC_MAX(largest * 0x1p-1000, DBL_MIN));
}

/* Replaces the values by their logs, if the reading says so or they are then less skewed. */
static fc_status take_logs(fc_run *run, fc_tally *tally, fc_reading reading, fc_tally *spare,
                           fc_scale *scale) {
    const bool is_bound = reading == FC_READ_LOG;
    const double skew = is_bound || tally->values[0] < 0 ? 0 : skew_of(tally);
    if (!is_bound && !(skew > MOST_SKEW))
        return FC_OK;
    const double knee = knee_of(tally, spare);
    const fc_tally logs = {spare->values, tally->masses, tally->count};
    for (int64_t i = 0; i < logs.count; i++)
        logs.values[i] = 1 + fabs(tally->values[i]) / knee;
    FC_TRY(fc_apply(run, FC_LOG, logs.values, logs.count));
    for (int64_t i = 0; i < logs.count; i++)
        logs.values[i] = copysign(logs.values[i], tally->values[i]);
    if (is_bound || fabs(skew_of(&logs)) < skew) {
        *tally = logs;
        scale->knee = knee;
    }
    return FC_OK;
}

/* Among very many columns, such as pixels, one that is seldom above 0 must not be blown up. So
 * zeros make no column skewed, and the unit is at least an eighth of the range. */
fc_status fc_choose_scale(fc_run *run, const fc_tally *tally, fc_reading reading, bool is_wide,
                          fc_scale *scale, double *rounding) {
    const int64_t n = tally->count;
    *scale = (fc_scale){.usual = NAN, .unit = 1, .limit = INFINITY};
    *rounding = 0;
    if (reading == FC_READ_PLAIN) {
        centre(tally, scale);
        return FC_OK;
    }
    double *space;
    FC_NEW(run, space, 4 * n);
    fc_tally own = {space, space + n, 0}, spare = {space + 2 * n, space + 3 * n, 0};
    if (is_wide && reading >= FC_READ_EITHER) {
        leave_out(tally, 0, &spare);
        reading = spare.count < 2 || skew_of(&spare) > MOST_SKEW ? FC_READ_EITHER : FC_READ_NUMBER;
    }
    scale->usual = reading == FC_READ_ANY ? usual_value(tally) : NAN;
    scale->limit = LIMIT;
    leave_out(tally, scale->usual, &own);
    if (own.count > 1 && reading != FC_READ_NUMBER)
        FC_TRY(take_logs(run, &own, reading, &spare, scale));
    centre(&own, scale);
    if (own.count > 1)
        narrow_unit(&own, scale);
    *rounding = own.count > 1 ? rounding_of(&own, scale->unit) : 1;
    if (is_wide && scale->knee == 0) {
        const double range = tally->values[n - 1 - n / 100] - tally->values[n / 100];
        scale->unit = FC_MAX(scale->unit, range / (2 * LIMIT));
    }
    fc_free(run, space);
    return FC_OK;
}

fc_status fc_find_valleys(fc_run *run, const double *rising, int64_t n, int64_t count,
                          uint8_t *is_low) {
    double rounding = INFINITY, least = INFINITY, *banks;
    FC_NEW(run, banks, n - count);
    for (int64_t i = 1; i < n; i++)
        rounding =
            rising[i] > rising[i - 1] ? FC_MIN(rounding, rising[i] - rising[i - 1]) : rounding;
    /* By chance, the cube roots of so many spans stray this far from their mean. */
    int n_bits = 0;
    while (n / count >> n_bits)
        n_bits++;
    const double stray = (sqrt(1.4 * n_bits) + 0.5) / sqrt(9 * (double)count);
    const double less = (1 - stray) * (1 - stray) * (1 - stray);
    const double more = (1 + stray) * (1 + stray) * (1 + stray);
    for (int64_t i = 0; i < n - count; i++)
        banks[i] = least = FC_MIN(least, rising[i + count] - rising[i] + rounding);
    least = INFINITY;
    for (int64_t i = n - count - 1; i >= 0; i--) {
        const double span = rising[i + count] - rising[i] + rounding;
        least = FC_MIN(least, span);
        is_low[i] = span * less > (FC_MAX(banks[i], least) + rounding) * more;
    }
    fc_free(run, banks);
    return FC_OK;
}
