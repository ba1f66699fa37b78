// Where programs and gpulap's own files are. Each function returns a copy that the caller frees.
#pragma once

// The file that a shell would run for `name`; NULL, with errno set, if there is none.
char *path_of_program(const char *name);

// The folder `levels` above a file, without following links: 1 is the file's own.
char *path_folder(const char *path, int levels);

// A file under the prefix that holds bin/gpulap, so that a copied folder works.
char *path_in_install(const char *relative);
