# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: meshmigrations.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: MeshMigration
    plural: meshmigrations
    shortNames:
      - smesh
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: From
          type: string
          jsonPath: .spec.from.revision
        - name: To
          type: string
          jsonPath: .spec.to.revision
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
                  description: The Sequence to follow. Without one, the label sluice.dev/order puts each cluster in the stage early, default or late.
                  type: string
                  maxLength: 53
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                promoteThrough:
                  description: The last stage that the change may reach. By default it reaches all.
                  type: string
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                onFailure:
                  description: What to roll back after a failure. By default an Automatic fleet stalls, and a scheduled fleet rolls back.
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
                from:
                  type: object
                  properties:
                    revision:
                      type: string
                      description: An Istio revision, as in the label istio.io/rev. An install without a revision is "default".
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    release:
                      description: The Helm release of the old revision, which is uninstalled at the end. Without this, you remove it yourself.
                      type: object
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        namespace:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      required:
                        - name
                        - namespace
                  required:
                    - revision
                to:
                  type: object
                  properties:
                    revision:
                      type: string
                      description: An Istio revision, as in the label istio.io/rev. An install without a revision is "default".
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    helmCharts:
                      description: The charts of the new revision. Leave this out if you install it yourself.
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
                  required:
                    - revision
                compatibility:
                  description: The rule set of the mesh check. Default istio.
                  type: string
                  enum:
                    - istio
                    - traffic-director
                rules:
                  description: Rules that add to the set, or change it.
                  maxItems: 200
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The rule's name, which is the code of its findings. The name of a shipped rule changes that rule.
                        pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                      disabled:
                        description: Switches the rule off.
                        type: boolean
                      severity:
                        description: The severity of the rule's findings. Default Blocker.
                        type: string
                        enum:
                          - Blocker
                          - Warning
                          - Info
                      builtIn:
                        description: A check that is written in code, in place of kind. Those that count something take a limit.
                        type: string
                        enum:
                          - MigrationRevisions
                          - VersionJump
                          - UnknownRevision
                          - OverriddenLabel
                          - InjectionDiffers
                          - RevisionInSelector
                          - PinnedConfiguration
                          - ProxyVersionMatch
                          - RestartBlocked
                          - RestartOutage
                          - SingleReplica
                          - RestartBeyondBudget
                          - ProxyNotInjected
                          - ManualRestart
                          - AmbientRevision
                          - NodeAgentSkew
                          - UnreadableSettings
                          - Endpoints
                          - HeadlessEndpoints
                          - GatewayPods
                          - FleetProxies
                          - FleetServices
                      kind:
                        description: The kind of the objects to check, or PodTemplate, RunningPod, MeshConfig or ProxySettings. A bare Gateway is Istio's.
                        type: string
                        pattern: ^[A-Z][A-Za-z0-9]*$
                      group:
                        description: The kind's API group, with "" for the core group. Istio's kinds and the common ones need none.
                        type: string
                        pattern: ^[a-z0-9.-]*$
                      plural:
                        description: The kind's plural, if it is irregular.
                        type: string
                        pattern: ^[a-z0-9]+$
                      fields:
                        description: Paths at which each value is a match. [] is each item, ["a.b/c"] a key with dots, and * any characters in a key. The snake_case spelling matches too. Without paths, each object is a match.
                        minItems: 1
                        maxItems: 200
                        type: array
                        items:
                          type: string
                          maxLength: 400
                          pattern: ^([\w*-]+|\["[^"]+"\])(\.[\w*-]+|\["[^"]+"\]|\[\])*$
                      values:
                        description: Only these values match. * stands for any characters.
                        minItems: 1
                        maxItems: 200
                        type: array
                        items:
                          type: string
                      allowValues:
                        description: These values do not match.
                        minItems: 1
                        maxItems: 200
                        type: array
                        items:
                          type: string
                      allowKeys:
                        description: Fields with these names do not match.
                        minItems: 1
                        maxItems: 200
                        type: array
                        items:
                          type: string
                      when:
                        description: A CEL expression over `object` and `value` that must be true for a match. An error, as on a missing field, is a finding.
                        type: string
                        maxLength: 4096
                      limit:
                        description: How many matches a cluster may have.
                        type: integer
                        minimum: 0
                      weight:
                        description: CEL for how much a match counts toward the limit. The default is 1.
                        type: string
                        maxLength: 4096
                      message:
                        description: What is wrong.
                        type: string
                        minLength: 1
                        maxLength: 400
                      fix:
                        description: What to do about it.
                        type: string
                        minLength: 1
                        maxLength: 400
                    required:
                      - name
                fleets:
                  description: The fleets to start or to keep out. Clusters without a fleet are in "default".
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 53
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      strategy:
                        type: string
                        enum:
                          - Automatic
                          - Deferred
                        description: Automatic starts the fleet now. Deferred keeps the fleet out, or rolls it back.
                    required:
                      - name
                      - strategy
                scheduled:
                  description: Schedule the fleets that are not listed. By default they are only checked.
                  type: boolean
                notice:
                  type: object
                  properties:
                    fleet:
                      description: How much notice a scheduled fleet gets. Default 14d.
                      type: string
                    from:
                      description: When the fleet's notice starts. Default NextMonth, the first business day of the following month.
                      type: string
                      enum:
                        - NextMonth
                        - Now
                    cluster:
                      description: How long before its work each cluster is announced. Default 24h.
                      type: string
                waves:
                  type: object
                  properties:
                    sizes:
                      description: The size of each wave, as a number or a percentage of a cluster's workloads. The last size repeats. Default 1, 10%, 25%, 100%.
                      minItems: 1
                      maxItems: 20
                      type: array
                      items:
                        x-kubernetes-int-or-string: true
                    soak:
                      description: How long to soak after each wave. Default 10m.
                      type: string
                restart:
                  description: The kinds that Sluice restarts. Default Deployment.
                  type: array
                  items:
                    type: string
                    enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                finalizeAfter:
                  description: How long a fleet soaks before the old control plane is removed. Default 6bd.
                  type: string
              required:
                - clusterSelector
                - from
                - to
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
