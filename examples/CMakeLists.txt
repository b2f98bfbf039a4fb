add_executable(quadrotor quadrotor/main.cpp)
target_link_libraries(quadrotor PRIVATE pjrun::pjrun)

add_test(NAME example.quadrotor COMMAND quadrotor ${CMAKE_CURRENT_SOURCE_DIR}/quadrotor)
set_tests_properties(example.quadrotor PROPERTIES ENVIRONMENT PJRUN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
