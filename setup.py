"""The ROS-free install. The name, version and description are package.xml's; the rest is in setup.cfg."""

from xml.etree import ElementTree

from setuptools import setup

package = ElementTree.parse("package.xml")
setup(**{field: package.findtext(field) for field in ("name", "version", "description", "license")})
