# CUDA programs that link with libgpulap, which they find beside their own folder.
function(library_program name source)
  cuda_program(${name} ${source} -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -lgpulap
               -Xlinker=-rpath,'$$ORIGIN/../lib' ${ARGN})
  add_dependencies(program_${name} library)
endfunction()

library_program(time_kernel ${CMAKE_SOURCE_DIR}/examples/time_kernel.cu)
library_program(timing_subjects ${CMAKE_SOURCE_DIR}/benchmarks/programs/timing_subjects.cu)
library_program(library_checks ${CMAKE_CURRENT_SOURCE_DIR}/gpu/programs/library_checks.cu)

# The library's host half needs no GPU, so a unit test drives it.
target_link_libraries(test_library library)
