apiVersion: v2
name: istiod
description: A stand-in for Istio's control plane, which the sandbox plays. Its image does not exist, so it works nowhere else.
version: 1.0.0
appVersion: "1.30.2"
