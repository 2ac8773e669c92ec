apiVersion: v2
name: agent
description: What a small addon installs.
version: 1.0.0
appVersion: "1.0.0"
