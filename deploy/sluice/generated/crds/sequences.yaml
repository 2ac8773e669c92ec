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
                        description: A cluster is in the first stage that selects it. The last stage has no selector, and takes the rest.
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
                            description: A CEL expression over `cluster.name` and `cluster.labels`. If it reads a label that a cluster lacks, it does not select that cluster.
                            type: string
                      soak:
                        description: How long the clusters must stay healthy before the stage passes, such as 4h, or 6bd for business days. Default 1m, and 0s for the last stage.
                        type: string
                      maxConcurrency:
                        description: "How many clusters are updated at once: a number, or a percentage that rounds up. Default 100%."
                        x-kubernetes-int-or-string: true
                      maxFailures:
                        description: "How many clusters may fail without halting the rollout: a number, or a percentage that rounds down. Default 0."
                        x-kubernetes-int-or-string: true
                      approval:
                        description: Each revision needs an approval before the stage opens.
                        type: boolean
                      allowEmpty:
                        description: The stage passes even if it has no cluster.
                        type: boolean
                      gates:
                        description: Up to 20 checks, which run on each cluster from when it is healthy until the stage has passed.
                        maxItems: 20
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            prometheus:
                              description: Checks the result of a Prometheus query.
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                inCluster:
                                  description: The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.
                                  type: boolean
                                headers:
                                  description: Headers to send. Put secret ones in credentials.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    minLength: 1
                                    maxLength: 10000
                                credentials:
                                  description: A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.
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
                                  description: An instant query. The condition must be true for every series.
                              required:
                                - url
                                - query
                            http:
                              description: Checks the response to a GET request.
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                inCluster:
                                  description: The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.
                                  type: boolean
                                headers:
                                  description: Headers to send. Put secret ones in credentials.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    minLength: 1
                                    maxLength: 10000
                                credentials:
                                  description: A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.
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
                              description: Runs a Job in the cluster, which must complete.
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
                              description: Checks objects in the cluster. The condition must be true for each.
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  pattern: ^([a-z0-9][-a-z0-9.]*\/)?v\w+$
                                kind:
                                  type: string
                                  pattern: ^[A-Z]\w*$
                                namespace:
                                  description: The namespace of the objects. By default, all namespaces.
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                name:
                                  description: The name of a single object to check.
                                  type: string
                                  minLength: 1
                                  maxLength: 10000
                                labelSelector:
                                  description: Selects the objects as in kubectl, such as a=b,c!=d.
                                  type: string
                                  minLength: 1
                              required:
                                - apiVersion
                                - kind
                            condition:
                              description: A CEL expression that is true when all is well. For http, the default is any 2xx status.
                              type: string
                            interval:
                              description: The time between checks. Default 1m.
                              type: string
                            timeout:
                              description: How long one check may take. Default 30s, or 10m for a Job.
                              type: string
                            failureLimit:
                              description: How many failed checks to tolerate on one cluster. One more fails the cluster. Default 0.
                              type: integer
                              minimum: 0
                            passAfter:
                              description: Ends the soak early, once every gate that sets this has passed so many times on every cluster since it last failed.
                              type: integer
                              minimum: 1
                          required:
                            - name
                      skipUnavailableAfter:
                        description: How long to wait for an unreachable or paused cluster before skipping it. By default, for ever.
                        type: string
                    required:
                      - name
                maxObservationGap:
                  description: The longest gap in observing health that still counts toward a soak. Default 5m.
                  type: string
              required:
                - stages
