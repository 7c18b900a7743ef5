# Settings for this project's own targets. All are private to each target, so a
# parent project's flags stay as they are.

function(isaprobe_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffunction-sections -fdata-sections
                         $<$<BOOL:${ISAPROBE_WERROR}>:-Werror>)
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

function(isaprobe_define_back_ends target)
  foreach(back_end NVPTX AMDGPU)
    target_compile_definitions(${target} PRIVATE
      "ISAPROBE_HAS_${back_end}=$<IN_LIST:${back_end},${ISAPROBE_LLVM_BACK_ENDS}>")
  endforeach()
endfunction()

# For a target that includes LLVM's headers. Without RTTI it links against an
# LLVM built either way.
function(isaprobe_use_llvm_headers target)
  isaprobe_define_back_ends(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${ISAPROBE_LLVM_INCLUDE_DIRS})
  target_compile_options(${target} PRIVATE -fno-rtti)
endfunction()

# The objects of one folder of lib/, as the target isaprobe_<folder>_part.
function(isaprobe_part folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg USES_LLVM "" SOURCES)
  string(MAKE_C_IDENTIFIER isaprobe_${folder}_part target)
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  isaprobe_configure_target(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE absl::statusor ${ISAPROBE_LINK_LIBRARIES})
  if(arg_USES_LLVM)
    isaprobe_use_llvm_headers(${target})
  endif()
endfunction()

# A public static library that holds the parts of the given folders.
function(isaprobe_archive target)
  add_library(${target} STATIC)
  foreach(folder IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER isaprobe_${folder}_part part)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include>)
endfunction()

# Exports only what `map` names, so that the LLVM inside stays private.
function(isaprobe_limit_exports target map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map})
endfunction()

# Loading Abseil's two dozen shared libraries takes longer than a plan does.
# Sets `out` to the archives of Abseil, re2 and libstdc++, if all are installed.
# It also drops PIE, which would relocate all of LLVM's tables at each start.
function(isaprobe_quick_start_libraries out)
  set(${out} "" PARENT_SCOPE)
  get_target_property(imported absl::status IMPORTED)
  if(NOT ISAPROBE_STATIC_CLI OR NOT imported)
    return()
  endif()
  get_target_property(location absl::status LOCATION)
  get_filename_component(folder ${location} DIRECTORY)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
                  OUTPUT_VARIABLE standard_library OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(EXISTS ${folder}/libabsl_status.a AND EXISTS ${folder}/libre2.a
     AND IS_ABSOLUTE "${standard_library}")
    file(GLOB archives ${folder}/libabsl_*.a)
    set(${out} -Wl,--start-group ${folder}/libre2.a ${archives} -Wl,--end-group -static-libstdc++
        -static-libgcc -no-pie PARENT_SCOPE)
  endif()
endfunction()
