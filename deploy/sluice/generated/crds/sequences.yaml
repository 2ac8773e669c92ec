# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sequences.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Sequence
    plural: sequences
    shortNames:
      - seq
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                stages:
                  minItems: 1
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      selector:
                        description: A cluster is in the first stage that selects it.
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                                    pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                              required:
                                - key
                                - operator
                          cel:
                            type: string
                      soak:
                        description: How long health must hold before the stage passes. Default 1m, and 0s for the last stage.
                        type: string
                      maxConcurrency:
                        description: Clusters at work at once; a share rounds up. Default 100%.
                        x-kubernetes-int-or-string: true
                      maxFailures:
                        description: Clusters that may fail without a halt; a share rounds down. Default 0.
                        x-kubernetes-int-or-string: true
                      approval:
                        description: Ask a person before the stage opens.
                        type: boolean
                      allowEmpty:
                        description: Pass even if the stage has no cluster to judge by.
                        type: boolean
                      gates:
                        description: Checked on each cluster from when it is healthy until the stage has passed.
                        maxItems: 20
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            prometheus:
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                headers:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    minLength: 1
                                    maxLength: 10000
                                credentials:
                                  description: A Secret with token, or username and password; header.NAME for any other header; and for TLS ca.crt, tls.crt and tls.key.
                                  type: object
                                  properties:
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 53
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      required:
                                        - name
                                  required:
                                    - secretRef
                                query:
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                  description: An instant query. Every series must hold.
                              required:
                                - url
                                - query
                            http:
                              description: A GET request.
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                headers:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    minLength: 1
                                    maxLength: 10000
                                credentials:
                                  description: A Secret with token, or username and password; header.NAME for any other header; and for TLS ca.crt, tls.crt and tls.key.
                                  type: object
                                  properties:
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 53
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      required:
                                        - name
                                  required:
                                    - secretRef
                              required:
                                - url
                            job:
                              description: Run in the cluster. It must complete.
                              type: object
                              properties:
                                namespace:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                spec:
                                  type: object
                                  description: The spec of a batch/v1 Job.
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                                - namespace
                                - spec
                            cel:
                              description: Objects in the cluster. Every one must hold.
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  pattern: ^([a-z0-9][-a-z0-9.]*\/)?v\w+$
                                kind:
                                  type: string
                                  pattern: ^[A-Z]\w*$
                                namespace:
                                  description: Default all namespaces.
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                labelSelector:
                                  description: "As in kubectl: a=b,c!=d."
                                  type: string
                                  minLength: 1
                              required:
                                - apiVersion
                                - kind
                            condition:
                              description: CEL that is true when all is well. For http, default any 2xx status.
                              type: string
                            interval:
                              description: Between checks. Default 1m.
                              type: string
                            timeout:
                              description: For one check. Default 30s, or 10m for a Job.
                              type: string
                            failureLimit:
                              description: Failed checks to tolerate. Default 0.
                              type: integer
                              minimum: 0
                            passAfter:
                              description: Successes after which the stage may pass early.
                              type: integer
                              minimum: 1
                          required:
                            - name
                      skipUnavailableAfter:
                        description: Stop waiting for an unreachable or paused cluster after this.
                        type: string
                    required:
                      - name
                maxObservationGap:
                  description: Time without observation beyond this does not count toward a soak. Default 5m.
                  type: string
              required:
                - stages
