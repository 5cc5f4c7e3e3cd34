cmake_minimum_required(VERSION 3.22)
project(honor LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

add_subdirectory(xapp/core)

# ns-3's libraries are published for Linux x86-64 alone.
option(HONOR_SIMULATORS "Build the simulators that link ns-3" ON)
if(HONOR_SIMULATORS AND CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(ns3-scenario)
endif()
