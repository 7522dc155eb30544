/*
 * Installing a release leaves the old library in open connections, while their workers and trainers
 * are new. Each process therefore tells the next which protocol it speaks.
 */
#ifndef DPT_PROTOCOL_PROTOCOL_H
#define DPT_PROTOCOL_PROTOCOL_H

/* No release may change this type, its place at the start of what is shared, or the variable. */
typedef struct {
    char name[12];
} Protocol;

#define PROTOCOL_VARIABLE "DPT_PROTOCOL"

extern const Protocol own_protocol;

/* Fails unless that is the name of our own. */
void protocol_check(const char *name);

#endif
