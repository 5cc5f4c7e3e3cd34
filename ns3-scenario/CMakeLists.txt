cmake_minimum_required(VERSION 3.22)
project(honor_sim LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# ns-3's own wheel holds its headers and libraries. It is no build requirement because it would
# bring cppyy, which compiles for minutes. The libraries do not depend on the Python version.
set(NS3_REQUIREMENT
    "ns3==3.44.post0 --hash=sha256:2a98479a4a3a1bb819b95ce061871a9d068268b42351b8f0ef598160939ba7ce")
set(ns3 ${CMAKE_BINARY_DIR}/ns3-wheel)
if(NOT EXISTS ${ns3}/ns3/lib64)
  file(WRITE ${ns3}/requirement.txt "${NS3_REQUIREMENT}\n")
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --only-binary=:all:
            --python-version 3.11 --platform manylinux_2_28_x86_64
            --dest ${ns3} --requirement ${ns3}/requirement.txt
    COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB wheel ${ns3}/ns3-*.whl)
  file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${ns3}
       PATTERNS ns3/include/ns3 ns3/lib64/libns3* ns3/lib64/libgsl* ns3/lib64/libsqlite*)
endif()
file(GLOB ns3_libraries ${ns3}/ns3/lib64/libgsl* ${ns3}/ns3/lib64/libsqlite*)
foreach(module core network stats antenna mobility propagation buildings)
  list(APPEND ns3_libraries ${ns3}/ns3/lib64/libns3.44-${module}.so)
endforeach()

nanobind_add_module(_highway NOMINSIZE
  src/amc.cc src/bindings.cc src/channel.cc src/fading.cc src/harq.cc src/link.cc
  src/network.cc src/rlc.cc)
nanobind_add_module(_cellular NOMINSIZE
  cellular/bindings.cc cellular/coverage.cc cellular/macro-drive.cc cellular/measurements.cc
  cellular/network.cc cellular/ue.cc)

set(linked ${ns3_libraries})
list(FILTER linked INCLUDE REGEX "libns3[^/]*$")
foreach(simulator _highway _cellular)
  target_include_directories(${simulator} SYSTEM PRIVATE ${ns3}/ns3/include)
  # As the libraries were built.
  target_compile_definitions(${simulator} PRIVATE NS3_LOG_ENABLE NS3_ASSERT_ENABLE)
  target_compile_options(${simulator} PRIVATE -Wall -Wextra)
  target_link_libraries(${simulator} PRIVATE ${linked})
  set_target_properties(${simulator} PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS ${simulator} DESTINATION honor_sim)
endforeach()
install(FILES ${ns3_libraries} DESTINATION honor_sim/lib)
