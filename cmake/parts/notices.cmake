# The licences of what is linked in go with a release, as Debian's packages state them.
option(GPULAP_NOTICES "Install the licence notices of the linked libraries" OFF)
if(GPULAP_NOTICES)
  file(GLOB lists scripts/requirements/build*.apt)
  foreach(list ${lists})
    file(STRINGS ${list} packages REGEX "lib")
    foreach(package ${packages})
      install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/gpulap/third-party
              RENAME ${package}.txt)
    endforeach()
  endforeach()
endif()
