/* The processor's peak for the join's products of bytes: its instructions, on registers alone.
 * Compiled by bench/test_wide.py, with the flags of a level. */
#include "simd/dots.h"

enum { SUMS = VEC_REGISTERS == 32 ? 16 : 8 };

/* Returns the number of products made. */
int64_t multiply_in_registers(int64_t rounds) {
    vp sums[SUMS], a = vp_set(1), b = vp_set(2);
    volatile float kept;
    FC_UNROLL for (int i = 0; i < SUMS; i++) sums[i] = vp_set(i);
    for (int64_t round = 0; round < rounds; round++) {
        FC_UNROLL for (int i = 0; i < SUMS; i++) {
#ifdef FC_X86
            __asm__ volatile("" : "+v"(a)); /* or the product would be made only once */
#endif
            sums[i] = vb_dot(a, b, sums[i]);
        }
    }
    FC_UNROLL for (int i = 0; i < SUMS; i++) kept = vf_sum(vp_to_floats(sums[i]));
    (void)kept;
    return rounds * SUMS * 4 * VF_LANES;
}
