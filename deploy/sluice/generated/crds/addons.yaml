# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: addons.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Addon
    plural: addons
    shortNames:
      - sadd
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Sequence
          type: string
          jsonPath: .spec.sequence
        - name: Revision
          type: integer
          jsonPath: .status.revision
        - name: State
          type: string
          jsonPath: .status.state
        - name: Reason
          type: string
          jsonPath: .status.reason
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
                clusterSelector:
                  type: object
                  description: The clusters that get the change. {} means every cluster.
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
                sequence:
                  description: The Sequence to follow. Without one, all clusters are in a single stage, named "all".
                  type: string
                  maxLength: 53
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                promoteThrough:
                  description: The last stage that the change may reach. By default it reaches all.
                  type: string
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                onFailure:
                  description: "What to roll back after a failure: the failed clusters, all clusters or nothing. Default RollBackCluster."
                  type: string
                  enum:
                    - RollBackCluster
                    - RollBackAll
                    - Halt
                onNewRevision:
                  description: Whether a new revision replaces the rollout under way, or waits for it. Default Supersede.
                  type: string
                  enum:
                    - Supersede
                    - Queue
                timeout:
                  description: How long a cluster may go without progress toward health, or be unhealthy during a soak. For charts, it also limits each Helm hook. Default 5m.
                  type: string
                gates:
                  description: Gates for every stage, in addition to the stage's own.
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
                mode:
                  type: string
                  enum:
                    - Manage
                    - Observe
                  description: With Observe, Sluice reports what it would do and writes nothing. Default Manage.
                dependsOn:
                  description: Changes that must be done and healthy on a cluster before this one starts there.
                  type: array
                  items:
                    type: string
                    pattern: ^([a-z]+\/)?[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$
                after:
                  description: Changes that must pass their last stage, or the one in their promoteThrough, before a revision of this one starts.
                  type: array
                  items:
                    type: string
                    pattern: ^([a-z]+\/)?[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$
                acknowledge:
                  description: The codes of blockers that you accept. They then only warn, for later revisions too.
                  type: array
                  items:
                    type: string
                    enum:
                      - AccountNamespace
                      - CrdDropsFields
                      - CrdDropsVersion
                      - DryRunRefused
                      - ManagedElsewhere
                      - NotProven
                      - ObjectExists
                      - RecordElsewhere
                      - ScaleDownDeletesClaims
                      - ValuesDropped
                      - VersionStepMissing
                helmCharts:
                  description: Charts to install in order, each once the one before it is healthy.
                  type: array
                  items:
                    type: object
                    properties:
                      releaseName:
                        type: string
                        maxLength: 53
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      releaseNamespace:
                        type: string
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      repositoryURL:
                        description: A Helm repository (https://) or an OCI registry (oci://).
                        type: string
                        pattern: ^(https?|oci):\/\/[^\s/]\S*$
                      chartName:
                        type: string
                        pattern: ^\w[-\w./]*$
                      chartVersion:
                        type: string
                        minLength: 1
                        description: A version, or a range. A range keeps its version until it is edited or followed.
                      follow:
                        type: object
                        description: Make a revision when a range of this chart has a newer version. Editing this makes no revision.
                        properties:
                          minAge:
                            description: How long a version must have been out. Default 0s.
                            type: string
                      maxVersionStep:
                        type: string
                        enum:
                          - Minor
                          - Major
                        description: "No cluster skips a minor or a major version of the chart: it goes through each, and must be healthy there."
                      credentials:
                        description: A Secret with the keys username and password, ca.crt, or all three.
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
                      plainHTTP:
                        description: Reach an OCI registry without TLS.
                        type: boolean
                      verify:
                        type: object
                        description: The chart is stored only if one of these keys has signed it.
                        properties:
                          cosign:
                            description: A Secret whose keys *.pub are cosign public keys. The chart must be in an OCI registry.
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
                          provenance:
                            description: A Secret whose keys *.asc are OpenPGP public keys, for the chart's .prov file.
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
                      git:
                        type: object
                        description: A chart in a folder of a Git repository.
                        properties:
                          url:
                            type: string
                            maxLength: 2000
                          tag:
                            type: string
                            maxLength: 255
                          commit:
                            type: string
                            pattern: ^([0-9a-f]{40}|[0-9a-f]{64})$
                          path:
                            description: The chart's folder. By default, the root.
                            type: string
                            minLength: 1
                          secretRef:
                            description: A Secret like that of a Source's git.
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 53
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            required:
                              - name
                        required:
                          - url
                      content:
                        description: The digest of a stored chart. Sluice sets this from path.
                        type: string
                        pattern: ^sha256:[0-9a-f]{64}$
                      kubeVersion:
                        description: The versions of Kubernetes that the release runs on. The chart's own kubeVersion must hold too.
                        type: string
                      options:
                        type: object
                        properties:
                          createNamespace:
                            description: Create the release's namespace. Default true.
                            type: boolean
                          skipCRDs:
                            description: Do not apply crds/.
                            type: boolean
                          skipSchemaValidation:
                            description: Do not check the values against values.schema.json. Needs Helm 3.16.
                            type: boolean
                          disableOpenAPIValidation:
                            description: Do not check the rendered objects against the cluster's schemas.
                            type: boolean
                          disableHooks:
                            description: Run no hooks, on any operation.
                            type: boolean
                          test:
                            description: Run the chart's Helm tests once the release is healthy. A failed test fails the cluster. Editing this upgrades nothing.
                            type: boolean
                          force:
                            description: Replace objects on an upgrade instead of patching them. Helm 4 then applies client side.
                            type: boolean
                          serverSideApply:
                            description: With false, Helm 4 applies client side, as Helm 3 does. By default a release keeps the way in which it was last applied.
                            type: boolean
                          labels:
                            description: Labels for the Secrets in which Helm stores the release.
                            type: object
                            additionalProperties:
                              type: string
                              pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                          description:
                            description: The description that helm history shows.
                            type: string
                            maxLength: 512
                          maxHistory:
                            description: How many Helm revisions to keep, or 0 for all. Default 10.
                            type: integer
                            minimum: 0
                          keepHistory:
                            description: Keep the release's history after an uninstall.
                            type: boolean
                          deletionPropagation:
                            description: How an uninstall deletes dependents. Default background.
                            type: string
                            enum:
                              - background
                              - foreground
                              - orphan
                      patches:
                        description: Kustomize patches for what the chart renders, apart from hooks and crds/.
                        type: array
                        items:
                          type: object
                          properties:
                            patch:
                              type: string
                              description: A strategic merge patch, or a list of JSON patch operations, as YAML text. Strings may have placeholders.
                            target:
                              description: The objects to patch. Without this, a strategic merge patch goes to the object that it names.
                              type: object
                              properties:
                                group:
                                  description: A regular expression for the whole API group.
                                  type: string
                                version:
                                  description: A regular expression for the whole API version.
                                  type: string
                                kind:
                                  description: A regular expression for the whole kind.
                                  type: string
                                name:
                                  description: A regular expression for the whole name.
                                  type: string
                                namespace:
                                  description: A regular expression for the whole namespace, as the chart writes it.
                                  type: string
                                labelSelector:
                                  description: "Labels, as in kubectl: a=b,c!=d,e in (f,g)"
                                  type: string
                                annotationSelector:
                                  description: Annotations, in the same form.
                                  type: string
                          required:
                            - patch
                      storedValuesFiles:
                        description: The digest of the stored values files. Sluice sets this if a path in valuesFiles has placeholders.
                        type: string
                        pattern: ^sha256:[0-9a-f]{64}$
                      values:
                        description: Helm values. Strings may have placeholders.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      overrides:
                        description: Each one that selects a cluster is merged in, in order.
                        type: array
                        items:
                          type: object
                          properties:
                            selector:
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
                            storedValuesFiles:
                              description: The digest of the stored values files. Sluice sets this if a path in valuesFiles has placeholders.
                              type: string
                              pattern: ^sha256:[0-9a-f]{64}$
                            values:
                              description: Helm values. Strings may have placeholders.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            valuesFrom:
                              type: array
                              items:
                                type: object
                                properties:
                                  secretRef:
                                    description: A key of a Secret. An edit of the Secret goes through the stages.
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        description: It may have placeholders.
                                      key:
                                        type: string
                                        pattern: ^[-\w.]{1,253}$
                                      optional:
                                        description: A cluster for which the Secret or its key does not exist goes without it.
                                        type: boolean
                                    required:
                                      - name
                                      - key
                                  values:
                                    description: What configMapRef held when it was applied. Sluice sets this.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  targetPath:
                                    description: The value to set to the source's text, such as auth.token, with a backslash before a dot in a key. Without this, the source is a YAML mapping of values.
                                    type: string
                                    pattern: ^([^.[\\]|\\\.)+(\.([^.[\\]|\\\.)+)*$
                                  configMapRef:
                                    description: Only for files. A hub refuses it.
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                      key:
                                        type: string
                                        pattern: ^[-\w.]{1,253}$
                                    required:
                                      - name
                                      - key
                                    x-kubernetes-validations:
                                      - rule: "false"
                                        message: a hub cannot read local files; apply the output of sluice render instead
                                  env:
                                    description: Only for files. A hub refuses it.
                                    type: string
                                    pattern: ^[A-Za-z_]\w{0,252}$
                                    x-kubernetes-validations:
                                      - rule: "false"
                                        message: a hub cannot read local files; apply the output of sluice render instead
                            patches:
                              description: More patches, which are applied after the chart's own.
                              type: array
                              items:
                                type: object
                                properties:
                                  patch:
                                    type: string
                                    description: A strategic merge patch, or a list of JSON patch operations, as YAML text. Strings may have placeholders.
                                  target:
                                    description: The objects to patch. Without this, a strategic merge patch goes to the object that it names.
                                    type: object
                                    properties:
                                      group:
                                        description: A regular expression for the whole API group.
                                        type: string
                                      version:
                                        description: A regular expression for the whole API version.
                                        type: string
                                      kind:
                                        description: A regular expression for the whole kind.
                                        type: string
                                      name:
                                        description: A regular expression for the whole name.
                                        type: string
                                      namespace:
                                        description: A regular expression for the whole namespace, as the chart writes it.
                                        type: string
                                      labelSelector:
                                        description: "Labels, as in kubectl: a=b,c!=d,e in (f,g)"
                                        type: string
                                      annotationSelector:
                                        description: Annotations, in the same form.
                                        type: string
                                required:
                                  - patch
                            chartVersion:
                              type: string
                              minLength: 1
                              description: A version, or a range. A range keeps its version until it is edited or followed.
                            git:
                              type: object
                              description: A chart in a folder of a Git repository.
                              properties:
                                url:
                                  type: string
                                  maxLength: 2000
                                tag:
                                  type: string
                                  maxLength: 255
                                commit:
                                  type: string
                                  pattern: ^([0-9a-f]{40}|[0-9a-f]{64})$
                                path:
                                  description: The chart's folder. By default, the root.
                                  type: string
                                  minLength: 1
                                secretRef:
                                  description: A Secret like that of a Source's git.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 53
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  required:
                                    - name
                              required:
                                - url
                            content:
                              description: The digest of a stored chart. Sluice sets this from path.
                              type: string
                              pattern: ^sha256:[0-9a-f]{64}$
                            path:
                              description: Only for files. A hub refuses it.
                              type: string
                              minLength: 1
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                            valuesFiles:
                              description: Only for files. A hub refuses it.
                              type: array
                              items:
                                type: string
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                          required:
                            - selector
                      valuesFrom:
                        description: Merged in last.
                        type: array
                        items:
                          type: object
                          properties:
                            secretRef:
                              description: A key of a Secret. An edit of the Secret goes through the stages.
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: It may have placeholders.
                                key:
                                  type: string
                                  pattern: ^[-\w.]{1,253}$
                                optional:
                                  description: A cluster for which the Secret or its key does not exist goes without it.
                                  type: boolean
                              required:
                                - name
                                - key
                            values:
                              description: What configMapRef held when it was applied. Sluice sets this.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            targetPath:
                              description: The value to set to the source's text, such as auth.token, with a backslash before a dot in a key. Without this, the source is a YAML mapping of values.
                              type: string
                              pattern: ^([^.[\\]|\\\.)+(\.([^.[\\]|\\\.)+)*$
                            configMapRef:
                              description: Only for files. A hub refuses it.
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                key:
                                  type: string
                                  pattern: ^[-\w.]{1,253}$
                              required:
                                - name
                                - key
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                            env:
                              description: Only for files. A hub refuses it.
                              type: string
                              pattern: ^[A-Za-z_]\w{0,252}$
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                      path:
                        description: Only for files. A hub refuses it.
                        type: string
                        minLength: 1
                        x-kubernetes-validations:
                          - rule: "false"
                            message: a hub cannot read local files; apply the output of sluice render instead
                      valuesFiles:
                        description: Only for files. A hub refuses it.
                        type: array
                        items:
                          type: string
                        x-kubernetes-validations:
                          - rule: "false"
                            message: a hub cannot read local files; apply the output of sluice render instead
                    required:
                      - releaseName
                      - releaseNamespace
                manifests:
                  description: Objects to apply server side. An Addon needs these, or helmCharts.
                  type: array
                  items:
                    type: object
                    properties:
                      inline:
                        description: One Kubernetes object.
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$
                          kind:
                            type: string
                            pattern: ^[A-Za-z][-A-Za-z0-9]*$
                          metadata:
                            type: object
                            properties:
                              name:
                                type: string
                              namespace:
                                type: string
                              labels:
                                type: object
                                additionalProperties:
                                  type: string
                              annotations:
                                type: object
                                additionalProperties:
                                  type: string
                            required:
                              - name
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                          - apiVersion
                          - kind
                          - metadata
                        x-kubernetes-preserve-unknown-fields: true
                      secretRef:
                        description: A Secret with YAML documents. Placeholders in them are not filled in, and a plan shows only their names.
                        type: object
                        properties:
                          name:
                            type: string
                            description: It may have placeholders.
                          key:
                            type: string
                            pattern: ^[-\w.]{1,253}$
                          optional:
                            description: A cluster for which the Secret or its key does not exist goes without it.
                            type: boolean
                        required:
                          - name
                          - key
                      stored:
                        description: What path held when it was applied. Sluice sets this.
                        type: object
                        properties:
                          content:
                            type: string
                            pattern: ^sha256:[0-9a-f]{64}$
                          kustomize:
                            description: Kustomize built the objects.
                            type: boolean
                          objects:
                            type: array
                            description: The objects in the content, so that conflicts can be found without reading it.
                            items:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$
                                kind:
                                  type: string
                                  pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                namespace:
                                  type: string
                                name:
                                  type: string
                              required:
                                - apiVersion
                                - kind
                                - name
                        required:
                          - content
                          - objects
                      overrides:
                        description: Other manifests for some clusters. The last one that selects a cluster replaces the entry there.
                        minItems: 1
                        type: array
                        items:
                          type: object
                          properties:
                            inline:
                              description: One Kubernetes object.
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$
                                kind:
                                  type: string
                                  pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                metadata:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    labels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                    annotations:
                                      type: object
                                      additionalProperties:
                                        type: string
                                  required:
                                    - name
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                                - apiVersion
                                - kind
                                - metadata
                              x-kubernetes-preserve-unknown-fields: true
                            secretRef:
                              description: A Secret with YAML documents. Placeholders in them are not filled in, and a plan shows only their names.
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: It may have placeholders.
                                key:
                                  type: string
                                  pattern: ^[-\w.]{1,253}$
                                optional:
                                  description: A cluster for which the Secret or its key does not exist goes without it.
                                  type: boolean
                              required:
                                - name
                                - key
                            stored:
                              description: What path held when it was applied. Sluice sets this.
                              type: object
                              properties:
                                content:
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                kustomize:
                                  description: Kustomize built the objects.
                                  type: boolean
                                objects:
                                  type: array
                                  description: The objects in the content, so that conflicts can be found without reading it.
                                  items:
                                    type: object
                                    properties:
                                      apiVersion:
                                        type: string
                                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$
                                      kind:
                                        type: string
                                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                      namespace:
                                        type: string
                                      name:
                                        type: string
                                    required:
                                      - apiVersion
                                      - kind
                                      - name
                              required:
                                - content
                                - objects
                            selector:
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
                            path:
                              description: Only for files. A hub refuses it.
                              type: string
                              minLength: 1
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                            namespace:
                              description: Only for files. A hub refuses it.
                              type: string
                              pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                            commonMetadata:
                              description: Only for files. A hub refuses it.
                              type: object
                              properties:
                                labels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                                annotations:
                                  type: object
                                  additionalProperties:
                                    type: string
                              x-kubernetes-validations:
                                - rule: "false"
                                  message: a hub cannot read local files; apply the output of sluice render instead
                          required:
                            - selector
                      path:
                        description: Only for files. A hub refuses it.
                        type: string
                        minLength: 1
                        x-kubernetes-validations:
                          - rule: "false"
                            message: a hub cannot read local files; apply the output of sluice render instead
                      namespace:
                        description: Only for files. A hub refuses it.
                        type: string
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                        x-kubernetes-validations:
                          - rule: "false"
                            message: a hub cannot read local files; apply the output of sluice render instead
                      commonMetadata:
                        description: Only for files. A hub refuses it.
                        type: object
                        properties:
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                              pattern: ^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                        x-kubernetes-validations:
                          - rule: "false"
                            message: a hub cannot read local files; apply the output of sluice render instead
                kubeVersion:
                  description: The versions of Kubernetes that the whole addon runs on. Sluice orders it and upgrades by this.
                  type: string
                drift:
                  description: Whether to report drift, or to correct it too. Default Report.
                  type: string
                  enum:
                    - Report
                    - Correct
                driftExclusions:
                  description: Fields that others may change without causing drift.
                  type: array
                  items:
                    type: object
                    properties:
                      paths:
                        minItems: 1
                        type: array
                        description: JSON pointers, each of which covers all below it. * is any key or item, and "" is the whole object, including its deletion.
                        items:
                          type: string
                          pattern: ^(\/([^~/]|~[01])+)*$
                      target:
                        description: The objects that the exclusion applies to, with .* for any text in a name. By default, all.
                        type: object
                        properties:
                          group:
                            type: string
                          version:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          labelSelector:
                            type: string
                    required:
                      - paths
                health:
                  description: Rules in CEL, each of which replaces the built-in health check of one kind.
                  type: array
                  items:
                    type: object
                    properties:
                      group:
                        description: The kind's API group, with '' for the core group. By default, any group.
                        type: string
                        pattern: ^[a-z0-9.-]*$
                      kind:
                        type: string
                        pattern: ^[A-Za-z][A-Za-z0-9-]*$
                      healthy:
                        type: string
                        description: A CEL expression over `object` and `cluster` that is true when the object is healthy.
                      failed:
                        description: A CEL expression that fails the cluster at once, without waiting for `timeout`.
                        type: string
                    required:
                      - kind
                      - healthy
                onSecretChange:
                  description: Whether an edited Secret goes through the stages, or to all of them at once, as short-lived credentials need. Default Staged.
                  type: string
                  enum:
                    - Staged
                    - Immediate
                takeOwnership:
                  description: Adopt objects that already exist and belong to no release.
                  type: boolean
                onWithdraw:
                  description: What to do on a cluster that the addon leaves. Default Uninstall, or Leave for whatever was adopted.
                  type: string
                  enum:
                    - Uninstall
                    - Leave
                deleteData:
                  description: Allow CRDs, namespaces, PersistentVolumeClaims and PersistentVolumes to be deleted.
                  type: boolean
              required:
                - clusterSelector
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                revision:
                  type: integer
                state:
                  type: string
                  enum:
                    - Pending
                    - Progressing
                    - Paused
                    - Halted
                    - RollingBack
                    - RolledBack
                    - Cancelled
                    - Superseded
                    - Done
                lastSequence:
                  description: The stages that the withdrawal follows if the Sequence is deleted together with the change.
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
                firstSeen:
                  description: When Sluice first saw each followed version for which the repository gives no time.
                  type: object
                  additionalProperties:
                    type: string
                    format: date-time
                reason:
                  type: string
                message:
                  type: string
                until:
                  type: string
                  format: date-time
                stages:
                  type: array
                  items:
                    type: object
                    properties:
                      scope:
                        type: string
                      name:
                        type: string
                      passed:
                        type: integer
                      candidate:
                        type: integer
                    required:
                      - scope
                      - name
              default:
                observedGeneration: -1
