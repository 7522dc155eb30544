#include "util/simd.h"

/* A benchmark builds with COPT=-DMAX_SIMD_LEVEL=SIMD_AVX2 to stand in for an older processor. */
#ifndef MAX_SIMD_LEVEL
#define MAX_SIMD_LEVEL SIMD_AVX512
#endif

SimdLevel max_simd_level = MAX_SIMD_LEVEL;
