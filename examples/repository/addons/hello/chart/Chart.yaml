apiVersion: v2
name: hello
description: One Deployment, for the sandbox. Its image does not exist; with the appVersion "broken" it crash-loops.
version: 1.0.0
appVersion: "1.0.0"
