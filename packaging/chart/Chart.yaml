apiVersion: v2
name: gpu-textfile-collector
description: NVIDIA GPU health, allocations and energy for Prometheus, on nodes that take no packages
type: application
# Both are the number in the first heading of CHANGELOG.md. appVersion is the image's default tag.
version: 0.3.0
appVersion: 0.3.0
