# The node's parameters at their defaults. Copy this file, edit it, and start the node with it:
#   ros2 launch fit_tracking tracker.launch.py params_file:=my_tracker.yaml
# docs/ros.md lists each tracker's own options, which may be added here.
/**:
  ros__parameters:
    # fit_spot, fit_mbt_pedestrian, fit_mbt_car, fct or sfct.
    tracker: fit_spot
    # paper is the published method, with nothing added.
    preset: default
    # 0 is exhaustive. Up to 1 gives the same boxes with less work. Above 1 trades accuracy for time.
    theta: 1.0
    # Milliseconds of tracking allowed a frame, met by raising the working theta. 0 is off.
    budget_ms: 0.0
    # Seconds of frames after which a lost target is removed. 0 is never.
    lost_timeout: 30.0

    # Frames that may wait. 1 always takes the newest; 1000 tracks every frame of a bag, repeatably.
    queue_depth: 1
    # raw, or compressed for IMAGE/compressed.
    image_transport: raw
    # auto follows the camera; or reliable, best_effort.
    reliability: auto

    # FIT-MBT only: a model file (empty is the shipped one), and whether to find a target unaided.
    model: ""
    auto_detect: false

    # Which external_detections to take: classes separated by commas (empty is all), and the lowest score.
    detection_classes: ""
    detection_min_score: 0.0
    # Whether they start targets, from what score on, and after how many messages.
    detection_starts_targets: true
    detection_start_score: 0.0
    detection_confirmations: 2
    # Seconds for which the detector may miss a target that it started.
    detection_timeout: 1.0

    # Threads that share the targets. Without budget_ms, the results do not depend on it.
    threads: 1

    # raw or rectified, for bearings and positions. auto looks for rect in the image topic's name.
    image_geometry: auto
    # Publish a TF frame for each target that has a position.
    publish_tf: false
    # The id whose position target_pose carries. Empty is the default target.
    pose_target: ""
    # false waits for a lifecycle manager to configure and activate the node.
    autostart: true
