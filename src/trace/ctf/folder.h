/*
 * folder.h - opens the CTF trace in one folder: a file named metadata, and the streams' files.
 */
#ifndef DOWSE_TRACE_CTF_FOLDER_H
#define DOWSE_TRACE_CTF_FOLDER_H

#include "trace/trace.h"

/* Damage is noted in the trace, and is not a failure. */
int ctf_open(struct trace *trace, const char *folder, struct error *err);

#endif
