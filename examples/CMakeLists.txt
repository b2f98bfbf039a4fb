find_package(nlohmann_json REQUIRED)

foreach(example quadrotor robot robot_arm sampling_controller sharded_training text_generation)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE pjrun::pjrun)
endforeach()
target_link_libraries(text_generation PRIVATE nlohmann_json::nlohmann_json)

add_test(NAME example.quadrotor COMMAND quadrotor ${CMAKE_CURRENT_SOURCE_DIR}/quadrotor)
set_tests_properties(example.quadrotor PROPERTIES ENVIRONMENT PJRUN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
