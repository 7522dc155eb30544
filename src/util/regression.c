#include "util/regression.h"

#include <math.h>

void regression_add(Regression *regression, const float *features, double value, double weight)
{
    for (int row = 0; row < regression->count; row++) {
        double weighted = weight * features[row];

        regression->moments[row] += weighted * value;
        for (int column = 0; column <= row; column++)
            regression->products[row][column] += weighted * features[column];
    }
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;

    for (int n = 0; n < count; n++)
        sum += a[n] * b[n];
    return sum;
}

/* By Cholesky's decomposition. No pivot lies below the ridge, unless by rounding. */
void regression_solve(const Regression *regression, double ridge, float *coefficients)
{
    double lower[MOST_REGRESSORS][MOST_REGRESSORS];
    double solution[MOST_REGRESSORS];

    for (int row = 0; row < regression->count; row++) {
        const double *products = regression->products[row];
        double *own = lower[row];

        for (int column = 0; column < row; column++)
            own[column] =
                (products[column] - dot(own, lower[column], column)) / lower[column][column];
        own[row] = sqrt(fmax(products[row] + ridge - dot(own, own, row), ridge));
        solution[row] =
            (regression->moments[row] + ridge * coefficients[row] - dot(own, solution, row)) /
            own[row];
    }
    for (int row = regression->count; row-- > 0;) {
        solution[row] /= lower[row][row];
        for (int column = 0; column < row; column++)
            solution[column] -= lower[row][column] * solution[row];
        coefficients[row] = (float)solution[row];
    }
}
