/*
 * Keeps a role that may read all tables from reading, in dpt's tables, the values that row security
 * hides from it: events, the names of behaviors, and errors that quote a row.
 *
 * Policies on our tables cannot do that. They would fail every pg_dump by such a role, even of a
 * database without row security, and they do not cover TOAST tables. So an executor hook checks
 * each read. All our tables have the access method dpt_heap, which is the ordinary heap. Opening
 * one loads this library (pg/heap/dpt_heap.c), and thereby installs the hook without preloading.
 */
#ifndef DPT_PG_ACCESS_TABLE_ACCESS_H
#define DPT_PG_ACCESS_TABLE_ACCESS_H

void table_access_install_hook(void);

#endif
