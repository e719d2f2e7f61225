/* The types that values may be stored in, and their loads. All but float64 fit a float32 exactly.
 */
#ifndef FC_STORAGE_H
#define FC_STORAGE_H

#include <string.h>

#include "simd/compiler.h"

typedef enum { FC_FLOAT64, FC_FLOAT32, FC_FLOAT16, FC_BFLOAT16, FC_INT8, FC_UINT8 } fc_storage;

FC_INLINE int64_t fc_size_of(fc_storage storage) {
    return storage == FC_FLOAT64                       ? 8
           : storage == FC_FLOAT32                     ? 4
           : storage == FC_INT8 || storage == FC_UINT8 ? 1
                                                       : 2;
}

FC_INLINE float fc_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FC_INLINE float fc_float_of_half(uint32_t half) {
    const uint32_t size = half & 0x7fff, sign = half >> 15 << 31;
    const uint32_t is_tiny = size < 0x400, bias = size < 0x7c00 ? 112 + is_tiny : 224;
    /* A subnormal is read as if it had a leading 1, which then comes off. */
    const float value =
        fc_float_of_bits((size << 13) + (bias << 23)) - fc_float_of_bits(is_tiny * (113u << 23));
    return value * fc_float_of_bits(sign | 0x3f800000);
}

/* Not for float64. */
FC_INLINE float fc_narrow_cell(const void *values, int64_t at, fc_storage storage) {
    return storage == FC_FLOAT32 ? ((const float *)values)[at]
           : storage == FC_UINT8 ? ((const uint8_t *)values)[at]
           : storage == FC_INT8  ? ((const int8_t *)values)[at]
           : storage == FC_FLOAT16
               ? fc_float_of_half(((const uint16_t *)values)[at])
               : fc_float_of_bits((uint32_t)((const uint16_t *)values)[at] << 16);
}

FC_INLINE double fc_cell(const void *values, int64_t at, fc_storage storage) {
    return storage == FC_FLOAT64 ? ((const double *)values)[at]
                                 : fc_narrow_cell(values, at, storage);
}

/* Runs CALL(storage), with a constant for the two common types. */
#define FC_FOR_STORAGE(storage, CALL)             \
    ((storage) == FC_FLOAT32   ? CALL(FC_FLOAT32) \
     : (storage) == FC_FLOAT64 ? CALL(FC_FLOAT64) \
                               : CALL(storage))

#endif
