// This process's way into the spool's folder: directly, or through gpulap if it is shut out.
#pragma once

#include "trace/spool_request.h"

// Reads the settings again, once they have been replaced.
void spool_client_read_settings(void);
// False if the process does not run under `gpulap trace`.
bool spool_client_has_folder(void);

// As spool_request_run(). The request needs no key.
int spool_client_run(struct spool_request *request, int *file);
