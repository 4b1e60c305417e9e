"""One tracker a camera: /left/tracker reads /left/image_raw, and /right/tracker reads /right/image_raw."""

from ament_index_python.packages import get_package_share_path
from launch.actions import GroupAction, IncludeLaunchDescription

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    share = get_package_share_path("fit_tracking")
    trackers = [
        IncludeLaunchDescription(
            str(share / "launch" / "tracker.launch.py"),
            launch_arguments=[
                ("namespace", side),
                ("image", "image_raw"),
                ("params_file", str(share / "config" / "tracker.yaml")),
            ],
        )
        for side in ("left", "right")
    ]
    # A group keeps one tracker's arguments from the next.
    return LaunchDescription([GroupAction([tracker]) for tracker in trackers])
