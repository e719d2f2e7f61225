/* The vector layer with one lane: the baseline everywhere but on x86-64. See vec.h. */
#ifndef FC_VEC_SCALAR_H
#define FC_VEC_SCALAR_H

#define VD_LANES 1
#define VF_LANES 1
#define VEC_REGISTERS 16

/* clang-format off */
#define DEFINE_LANE(v, real, word, suffix)                                     \
    typedef real v;                                                            \
    typedef bool v##_mask;                                                     \
    typedef union { real value; word bits; } v##_view;                         \
    FC_INLINE v v##_load(const real *p) { return *p; }                         \
    FC_INLINE void v##_store(real *p, v a) { *p = a; }                         \
    FC_INLINE void v##_store_ints(int32_t *p, v a) { *p = (int32_t)a; }        \
    FC_INLINE v v##_set(real x) { return x; }                                  \
    FC_INLINE v v##_zero(void) { return 0; }                                   \
    FC_INLINE v v##_add(v a, v b) { return a + b; }                            \
    FC_INLINE v v##_sub(v a, v b) { return a - b; }                            \
    FC_INLINE v v##_mul(v a, v b) { return a * b; }                            \
    FC_INLINE v v##_div(v a, v b) { return a / b; }                            \
    FC_INLINE v v##_fma(v a, v b, v c) { return a * b + c; }                   \
    FC_INLINE v v##_sqrt(v a) { return sqrt##suffix(a); }                      \
    FC_INLINE v v##_abs(v a) { return fabs##suffix(a); }                       \
    FC_INLINE v v##_min(v a, v b) { return a < b ? a : b; }                    \
    FC_INLINE v v##_max(v a, v b) { return a > b ? a : b; }                    \
    FC_INLINE v v##_and(v a, v b) {                                            \
        return (v##_view){.bits = (v##_view){a}.bits & (v##_view){b}.bits}.value; } \
    FC_INLINE v v##_or(v a, v b) {                                             \
        return (v##_view){.bits = (v##_view){a}.bits | (v##_view){b}.bits}.value; } \
    FC_INLINE bool v##_lt(v a, v b) { return a < b; }                          \
    FC_INLINE bool v##_le(v a, v b) { return a <= b; }                         \
    FC_INLINE bool v##_eq(v a, v b) { return a == b; }                         \
    FC_INLINE bool v##_both(bool m, bool n) { return m & n; }                  \
    FC_INLINE bool v##_either(bool m, bool n) { return m | n; }                \
    FC_INLINE v v##_select(bool m, v a, v b) { return m ? a : b; }             \
    FC_INLINE unsigned v##_bits(bool m) { return m; }                          \
    FC_INLINE real v##_least(v a) { return a; }                                \
    FC_INLINE real v##_greatest(v a) { return a; }                             \
    FC_INLINE real v##_sum(v a) { return a; }
DEFINE_LANE(vd, double, uint64_t, )
DEFINE_LANE(vf, float, uint32_t, f)
#undef DEFINE_LANE
/* clang-format on */

FC_INLINE vd vd_load_floats(const float *p) { return *p; }
FC_INLINE void vd_store_floats(float *p, vd a) { *p = (float)a; }

#endif
