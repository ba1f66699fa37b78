# A real cubin, for the tests that read one, and a program that launches it on a fake driver.
set(cubin ${GENERATED}/access_patterns.cubin)
add_custom_command(OUTPUT ${cubin} DEPENDS kernels/access_patterns.cu
  COMMAND ${NVCC} -cubin -arch=sm_90 -lineinfo -o ${cubin}
          ${CMAKE_CURRENT_SOURCE_DIR}/kernels/access_patterns.cu)
embed_file(embedded_cubin access_patterns_cubin ${cubin})
add_library(access_patterns STATIC ${embedded_cubin})

add_library(capture_driver SHARED fake/capture/driver.c)
add_executable(capture_app fake/capture/app.c)
target_link_libraries(capture_app capture_driver access_patterns)
set_target_properties(capture_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(capture_driver capture_app PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fake-capture
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fake-capture)

target_link_libraries(test_explain access_patterns)
add_dependencies(test_capture capture_app gpulap-capture)
