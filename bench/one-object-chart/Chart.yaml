apiVersion: v2
name: setting
description: The least that an addon can install.
version: 1.0.0
