cuda_program(known_counts_shared ${CMAKE_CURRENT_SOURCE_DIR}/gpu/programs/known_counts.cu
             -cudart=shared -Xlinker=-rpath,${CUDA_ROOT}/lib64)
cuda_program(child_kernels ${CMAKE_CURRENT_SOURCE_DIR}/gpu/programs/child_kernels.cu
             -rdc=true -lcudadevrt)

add_executable(driver_only gpu/programs/driver_only.c)
target_link_libraries(driver_only core)
add_library(bare_cupti SHARED ../benchmarks/programs/bare_cupti.c)
target_link_libraries(bare_cupti core)
add_executable(synthetic ../benchmarks/programs/synthetic.c)
target_link_libraries(synthetic core ${THIRD_PARTY})
set_target_properties(driver_only bare_cupti synthetic PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs)

target_sources(test_trace_attributes PRIVATE ../src/inject/recorder/writer.c
               ../src/inject/recorder/spool_client.c ../src/inject/recorder/settings.c ../src/inject/recorder/spool_file.c)
