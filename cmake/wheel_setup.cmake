# Under pip, what the machine lacks is unpacked into the source folder, so nothing needs root.
execute_process(COMMAND ${CMAKE_COMMAND} -E env PYTHON=${Python_EXECUTABLE} scripts/setup.sh unpack
                WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
set(unpacked ${CMAKE_SOURCE_DIR}/build/packages)
if(EXISTS ${unpacked})
  list(APPEND CMAKE_FIND_ROOT_PATH ${unpacked})
  include_directories(SYSTEM ${unpacked}/usr/include
                      ${unpacked}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
