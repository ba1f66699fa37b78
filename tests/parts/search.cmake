add_executable(search_replay ${CMAKE_SOURCE_DIR}/benchmarks/programs/search_replay.c)
set_target_properties(search_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs)
target_link_libraries(search_replay core ${THIRD_PARTY})
