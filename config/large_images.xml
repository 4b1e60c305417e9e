<?xml version="1.0" encoding="UTF-8"?>
<!--
  A Fast DDS profile whose shared memory holds whole images. Give it to the CAMERA's process, in
  FASTRTPS_DEFAULT_PROFILES_FILE or, from Kilted on, FASTDDS_DEFAULT_PROFILES_FILE. See docs/troubleshooting.md.
  It names no network transport. ROS adds its own after this one, so ROS_LOCALHOST_ONLY still holds on Humble.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <maxMessageSize>8388608</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shm</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
