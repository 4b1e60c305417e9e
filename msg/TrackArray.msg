# Every target on one frame, lost and waiting ones too. A target that is not listed does not exist.

# The image's.
std_msgs/Header header
Track[] tracks
