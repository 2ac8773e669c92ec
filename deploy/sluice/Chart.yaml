apiVersion: v2
name: sluice
description: Makes a cluster the hub from which Sluice moves change through a fleet.
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0" # for the webhook's matchConditions
