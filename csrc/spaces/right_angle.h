/* Rows that share no column are at a cosine distance of 1, but its sum gives that only to within
 * rounding. So FC_HALF finishes all that is so near as 1, and such rows tie. */
#ifndef FC_RIGHT_ANGLE_H
#define FC_RIGHT_ANGLE_H

#define FC_RIGHT_ANGLE_WIDTH 0x1p-39 /* on each side of a squared chord of 2 */
/* Each value that isn't 0 adds under 3 * 2^-53 to the error, so the width surely covers this many.
 */
enum { FC_RIGHT_ANGLE_TERMS = 5120 };

#endif
