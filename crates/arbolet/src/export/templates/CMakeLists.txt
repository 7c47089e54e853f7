cmake_minimum_required(VERSION 3.13)
project(@prefix@_model LANGUAGES C)

# Static, unless BUILD_SHARED_LIBS is on. Link to it as @prefix@::model.
add_library(@prefix@_model @prefix@.c)
add_library(@prefix@::model ALIAS @prefix@_model)
set_target_properties(@prefix@_model PROPERTIES OUTPUT_NAME "@prefix@" DEFINE_SYMBOL @PREFIX@_SHARED)
target_compile_features(@prefix@_model PRIVATE c_std_99)
target_include_directories(@prefix@_model INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT MSVC)
  target_link_libraries(@prefix@_model PUBLIC m)
endif()
