# `cargo xtask test c` builds this in a temporary folder, with the manual's examples in manual/.
cmake_minimum_required(VERSION 3.21)
project(arbolet-tests C CXX)
find_package(arbolet 0.1 REQUIRED)
find_package(Threads REQUIRED)
enable_testing()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
if(MSVC)
  add_compile_options(/W3 /WX /utf-8 /D_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
  link_libraries(m)
endif()
if(SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
link_libraries(arbolet::arbolet Threads::Threads)

function(add_program name)
  add_executable(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name} ${CMAKE_BINARY_DIR} WORKING_DIRECTORY ${PROJECT_ROOT})
endfunction()

add_program(c_tests c/main.c c/bad_input.c c/model.c c/predict.c c/random.c c/tensor.c c/threads.c)
add_program(cpp_tests cpp/tests.cpp)
# Tests that pass print nothing, so any output is the library's.
set_tests_properties(c_tests cpp_tests PROPERTIES FAIL_REGULAR_EXPRESSION ".")

file(GLOB examples manual/*)
foreach(example ${examples})
  get_filename_component(name ${example} NAME_WE)
  add_program(${name} ${example})
endforeach()

# The sanitizers replace malloc themselves, and would spoil a timing.
if(NOT SANITIZE)
  add_executable(benchmark cpp/benchmark.cpp)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_program(allocation c/allocation.c)
  endif()
endif()
