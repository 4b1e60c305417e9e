cmake_minimum_required(VERSION 3.16)
project(fit_tracking)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Track.msg msg/TrackArray.msg
  srv/FindTarget.srv srv/InitTarget.srv srv/InitTargetAt.srv srv/RemoveTarget.srv
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs vision_msgs)

install(PROGRAMS scripts/tracker scripts/select_target DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/fit-tracking DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # The test packages are installed beside Numba, in the Python that is active when the tests run.
  ament_add_pytest_test(pytest test TIMEOUT 1800 PYTHON_EXECUTABLE python3)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# The interfaces already make a Python package of this name, so ours is installed into it. That comes last,
# because newer ament_cmake installs their empty __init__.py in ament_package().
ament_get_python_install_dir(python_dir)
install(DIRECTORY fit_tracking/ DESTINATION ${python_dir}/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
