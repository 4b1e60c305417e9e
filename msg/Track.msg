# One target on one frame.

# Its box waits for the frame that it was drawn on, or is being tracked up from an old one.
uint8 WAITING=0
uint8 TRACKING=1
# Hidden for a moment. The box is where it should be.
uint8 PREDICTED=2
# The box is where it was last expected.
uint8 LOST=3

# Empty for the default target.
string id
string class_id
uint8 state
# From 0 to 1.
float64 score
vision_msgs/BoundingBox2D bbox
# Of the box's centre, in pixels a second. z is 0.
geometry_msgs/Vector3 velocity
# The stamp of the last frame on which it was tracked. Zero before the first.
builtin_interfaces/Time last_seen

# Towards the box's centre, of length 1, in the optical frame: x right, y down, z ahead.
# Zero without camera_info, and before it is first seen.
geometry_msgs/Vector3 bearing

# From depth, in the optical frame, in metres and seconds. All zero unless has_position.
bool has_position
geometry_msgs/Point position
geometry_msgs/Vector3 position_velocity
# Row-major, 3 x 3.
float64[9] position_covariance
