/*
 * metadata_file.h - from a trace's metadata file, plain or in packets, to a linked model.
 */
#ifndef DOWSE_TRACE_CTF_METADATA_FILE_H
#define DOWSE_TRACE_CTF_METADATA_FILE_H

#include "trace/ctf/model.h"

/*
 * Parses the contents of the file at `path`. Returns 0, -ENOMEM, or -EBADMSG with a message that
 * names the first damage; the model then holds what was declared before it.
 */
int ctf_metadata_parse(struct ctf_metadata *metadata, const char *path, struct text *file,
                       struct error *err);

#endif
