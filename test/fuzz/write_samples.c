/* write_samples MESSAGES_DIRECTORY STORED_DIRECTORY: seeds the fuzzers' corpora. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "targets.h"

static void write_sample(const char *directory, int number, Sample sample)
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/sample%d", directory, number);

    FILE *file = fopen(path, "w");

    if (!file || fwrite(sample.data, sample.size, 1, file) != 1 || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    free(sample.data);
}

int main(int count, char **arguments)
{
    Sample stored[STORED_SAMPLES];

    if (count != 3)
        return EXIT_FAILURE;
    write_sample(arguments[1], 0, message_sample());
    stored_samples(stored);
    for (int n = 0; n < STORED_SAMPLES; n++)
        write_sample(arguments[2], n, stored[n]);
    return EXIT_SUCCESS;
}
