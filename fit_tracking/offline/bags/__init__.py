"""ROS bags, read without ROS: `bag.py` picks the camera, and each storage format has a module."""
