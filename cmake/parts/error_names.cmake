# The names of CUDA's error codes, from its headers, so that `report` needs no driver to tell them.
set(pattern "^ +((cudaError|CUDA_ERROR_)[A-Za-z0-9_]+) += +([0-9]+).*")
file(STRINGS ${CUDA_INCLUDE}/driver_types.h runtime_errors REGEX ${pattern})
file(STRINGS ${CUDA_INCLUDE}/cuda.h driver_errors REGEX ${pattern})
set(errors ${runtime_errors} ${driver_errors})
list(TRANSFORM errors REPLACE ${pattern} "{\"\\1\", \\3},\n")
string(JOIN "" lines ${errors})
file(CONFIGURE OUTPUT ${GENERATED}/error_names.inc CONTENT "${lines}")
