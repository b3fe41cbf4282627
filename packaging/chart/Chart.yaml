apiVersion: v2
name: gpu-textfile-collector
description: NVIDIA GPU health, allocations and energy for Prometheus, on nodes that take no packages
type: application
version: 0.1.0
appVersion: latest
