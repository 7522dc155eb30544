/* Weighted least squares with a ridge, for a few features. */
#ifndef DPT_UTIL_REGRESSION_H
#define DPT_UTIL_REGRESSION_H

#define MOST_REGRESSORS 64

/* The normal equations. Start with all zero but `count`. */
typedef struct {
    int count;
    double products[MOST_REGRESSORS][MOST_REGRESSORS]; /* the lower triangle */
    double moments[MOST_REGRESSORS];
} Regression;

void regression_add(Regression *regression, const float *features, double value, double weight);

/* The ridge, which must be positive, draws each coefficient to the value that it comes in with. */
void regression_solve(const Regression *regression, double ridge, float *coefficients);

#endif
