// benchdnn's reference for inner product calls dnnl_sgemm, and must not rest on the library under test.
#include <cctype>
#include <cstdint>

extern "C" int plain_sgemm(char turn_a, char turn_b, int64_t rows, int64_t columns, int64_t depth,
        float alpha, const float *a, int64_t lda, const float *b, int64_t ldb, float beta, float *c,
        int64_t ldc) {
    const bool is_a_turned = toupper(turn_a) == 'T', is_b_turned = toupper(turn_b) == 'T';
#pragma omp parallel for collapse(2)
    for (int64_t i = 0; i < rows; ++i)
        for (int64_t j = 0; j < columns; ++j) {
            float sum = 0;
            for (int64_t k = 0; k < depth; ++k)
                sum += a[is_a_turned ? k * lda + i : i * lda + k]
                        * b[is_b_turned ? j * ldb + k : k * ldb + j];
            c[i * ldc + j] = alpha * sum + (beta ? beta * c[i * ldc + j] : 0);
        }
    return 0;
}
