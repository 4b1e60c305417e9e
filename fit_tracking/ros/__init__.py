"""The node, its parameters, messages and diagnostics. The only folder that imports rclpy."""
