#include "format/archive.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "format/limits.h"
#include "util/host.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "stored models are little-endian and are used in place"
#endif

#define ALIGNMENT 64
#define WRITE_BYTES ((size_t)16 << 20)

typedef struct {
    char magic[8];
    uint32_t format;
    char unused[52];
} FileHeader;

typedef struct {
    char name[ARCHIVE_NAME_SIZE];
    uint64_t bytes;
} ArrayHeader;

static_assert(sizeof(FileHeader) == ARCHIVE_HEADER_BYTES);

static const FileHeader current_header = {
    {'d', 'p', 't', 'm', 'o', 'd', 'e', 'l'}, ARCHIVE_FORMAT, {0}};

static size_t padding_after(size_t bytes)
{
    return (ALIGNMENT - bytes % ALIGNMENT) % ALIGNMENT;
}

ArchiveName archive_name(const char *format, ...)
{
    ArchiveName name = {{0}};
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

void archive_corrupt(const char *what)
{
    host_fail(SQLSTATE_CORRUPT, "Train the model again, or restore it from a backup.",
              "the stored model is damaged: bad %s", what);
}

Archive archive_open(const void *data, size_t size)
{
    const FileHeader *header = data;
    Archive archive = {.data = data, .size = size};
    ArchiveArray array = {0};

    if (size < sizeof *header || size % ALIGNMENT != 0 ||
        memcmp(header->magic, current_header.magic, sizeof header->magic) != 0)
        archive_corrupt("header");
    if (header->format == 0 || header->format > ARCHIVE_FORMAT)
        host_fail(SQLSTATE_UNSUPPORTED,
                  "Install the release of dpt that trained it, or a later one.",
                  "the stored model has format %u, and this release reads formats 1 to %d",
                  header->format, ARCHIVE_FORMAT);
    while (archive_next(&archive, &array))
        continue;
    return archive;
}

bool archive_next(const Archive *archive, ArchiveArray *array)
{
    const unsigned char *next = archive->data + sizeof(FileHeader);

    if (array->name)
        next = (const unsigned char *)array->data + array->bytes + padding_after(array->bytes);

    size_t left = archive->size - (size_t)(next - archive->data);
    const ArrayHeader *header = (const ArrayHeader *)next;

    if (left < sizeof *header || header->bytes > left - sizeof *header ||
        header->name[ARCHIVE_NAME_SIZE - 1] != '\0')
        archive_corrupt("length");
    *array = (ArchiveArray){header->name, header + 1, header->bytes};
    return header->name[0] != '\0';
}

static ArchiveArray find_own_array(const Archive *archive, const char *name)
{
    for (ArchiveArray array = {}; archive_next(archive, &array);)
        if (strcmp(array.name, name) == 0)
            return array;
    return (ArchiveArray){};
}

ArchiveArray archive_find(const Archive *archive, const char *name)
{
    ArchiveArray array = find_own_array(archive, name);

    if (array.name || !archive->base)
        return array;

    ArchiveArray inherited = find_own_array(archive, INHERITED_ARRAY);
    const ArchiveName *names = inherited.data;

    for (size_t n = 0; n < inherited.bytes / sizeof *names; n++)
        if (strncmp(names[n].text, name, sizeof *names) == 0)
            return find_own_array(archive->base, name);
    return array;
}

const void *archive_array(const Archive *archive, const char *name, size_t size, size_t *count)
{
    ArchiveArray array = archive_find(archive, name);

    if (!array.name || array.bytes % size != 0)
        archive_corrupt(name);
    *count = array.bytes / size;
    return array.data;
}

const void *archive_exact(const Archive *archive, const char *name, size_t size, size_t count)
{
    size_t found;
    const void *data = archive_array(archive, name, size, &found);

    if (found != count)
        archive_corrupt(name);
    return data;
}

bool archive_has(const Archive *archive, const char *name)
{
    return archive_find(archive, name).name != nullptr;
}

const void *archive_optional(const Archive *archive, const char *name, size_t size, size_t count)
{
    return archive_has(archive, name) ? archive_exact(archive, name, size, count) : NULL;
}

void archive_check_floats(const void *floats, size_t bytes)
{
    int valid = 1;

    host_allow_cancel();
    for (size_t n = 0; floats && n < bytes / sizeof(float); n++)
        valid &= fabsf(((const float *)floats)[n]) < LIMIT_MAGNITUDE;
    if (!valid)
        archive_corrupt("number");
}

void archive_file_failed(const char *action)
{
    host_fail(errno == ENOSPC || errno == EDQUOT ? SQLSTATE_DISK_FULL : SQLSTATE_IO,
              "Check the free space of the server's data directory.",
              "could not %s a temporary file: %s", action, strerror(errno));
}

void archive_write(FILE *file, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += WRITE_BYTES) {
        host_allow_cancel();
        if (fwrite((const char *)data + done, MIN(WRITE_BYTES, bytes - done), 1, file) != 1)
            archive_file_failed("write");
    }
}

void archive_begin(FILE *file)
{
    archive_write(file, &current_header, sizeof current_header);
}

void archive_array_begin(FILE *file, const char *name, size_t bytes)
{
    ArrayHeader header = {.bytes = bytes};

    (void)snprintf(header.name, sizeof header.name, "%s", name);
    archive_write(file, &header, sizeof header);
}

void archive_array_end(FILE *file, size_t bytes)
{
    static const char zeros[ALIGNMENT];

    archive_write(file, zeros, padding_after(bytes));
}

void archive_put(FILE *file, const char *name, const void *data, size_t size, size_t count)
{
    archive_array_begin(file, name, size * count);
    archive_write(file, data, size * count);
    archive_array_end(file, size * count);
}

void archive_put_optional(FILE *file, const char *name, const void *data, size_t size, size_t count)
{
    if (data)
        archive_put(file, name, data, size, count);
}

void archive_end(FILE *file)
{
    archive_put(file, "", "", 0, 0);
    if (fflush(file) != 0)
        archive_file_failed("write");
}
