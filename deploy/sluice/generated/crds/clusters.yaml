# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Cluster
    plural: clusters
    shortNames:
      - scl
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Fleet
          type: string
          jsonPath: .spec.fleet
        - name: Mode
          type: string
          jsonPath: .spec.mode
        - name: Owner
          type: string
          jsonPath: .status.owner.replica
        - name: Silent Since
          type: string
          jsonPath: .status.owner.silentSince
        - name: Problem
          type: string
          jsonPath: .status.unreachable.reason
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
                fleet:
                  description: The Fleet that the cluster belongs to. Default "default".
                  type: string
                  maxLength: 53
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                connection:
                  type: object
                  description: "How Sluice reaches the cluster: by context, secretRef, provider or agent."
                  properties:
                    context:
                      description: A context in the controller's kubeconfig.
                      type: string
                      minLength: 1
                    secretRef:
                      description: A Secret with a kubeconfig that embeds its credentials. Its current or only context is used.
                      type: object
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          type: string
                          pattern: ^[-\w.]{1,253}$
                      required:
                        - name
                        - key
                    proxyURL:
                      description: An HTTP proxy through which the API server is reached.
                      type: string
                      pattern: ^https?:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?\/?$
                    provider:
                      description: Connect with the controller's identity in the cloud that spec.provider names.
                      type: boolean
                    agent:
                      description: The cluster dials Sluice, through an agent that runs in it.
                      type: boolean
                    connectGateway:
                      description: "Connect through GKE's Connect Gateway. This needs provider: true."
                      type: boolean
                bootstrap:
                  description: Has the controller create its own ServiceAccount, and store the token in the Secret that connection.secretRef names.
                  type: object
                  properties:
                    account:
                      description: The name of Sluice's namespace, ServiceAccount and ClusterRole. By default it is sluice- and the Cluster's name.
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    tokenLifetime:
                      description: How long a token lasts, from 10m to 366d. It is renewed halfway. Default 30d.
                      type: string
                    allowEscalation:
                      description: Grant even the rules with which Sluice could widen its own role.
                      type: boolean
                    secretRef:
                      type: object
                      description: An administrator's kubeconfig. It may appear later, and be deleted afterwards.
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        key:
                          type: string
                          pattern: ^[-\w.]{1,253}$
                      required:
                        - name
                        - key
                  required:
                    - secretRef
                mode:
                  type: string
                  enum:
                    - Manage
                    - Observe
                  description: With Observe, Sluice reports what it would do and writes nothing. Default Manage.
                provider:
                  description: Who runs the cluster. Upgrades go through this provider.
                  type: object
                  properties:
                    clusterApi:
                      type: object
                      properties:
                        connection:
                          type: object
                          description: The management cluster.
                          properties:
                            context:
                              description: A context in the controller's kubeconfig.
                              type: string
                              minLength: 1
                            secretRef:
                              description: A Secret with a kubeconfig that embeds its credentials. Its current or only context is used.
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 53
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                key:
                                  type: string
                                  pattern: ^[-\w.]{1,253}$
                              required:
                                - name
                                - key
                            proxyURL:
                              description: An HTTP proxy through which the API server is reached.
                              type: string
                              pattern: ^https?:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?\/?$
                            agentOf:
                              description: "A Cluster with connection: {agent: true}, whose agent leads there."
                              type: string
                              maxLength: 53
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        namespace:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                        name:
                          type: string
                          minLength: 1
                      required:
                        - connection
                        - namespace
                        - name
                    aks:
                      type: object
                      properties:
                        subscriptionId:
                          type: string
                          minLength: 1
                        resourceGroup:
                          type: string
                          minLength: 1
                        name:
                          type: string
                          minLength: 1
                      required:
                        - subscriptionId
                        - resourceGroup
                        - name
                    gke:
                      type: object
                      properties:
                        project:
                          type: string
                          minLength: 1
                        location:
                          type: string
                          minLength: 1
                        name:
                          type: string
                          minLength: 1
                      required:
                        - project
                        - location
                        - name
                    eks:
                      type: object
                      properties:
                        region:
                          type: string
                          minLength: 1
                        name:
                          type: string
                          minLength: 1
                        profile:
                          description: A profile in the controller's AWS configuration, for a cluster in another account.
                          type: string
                          minLength: 1
                      required:
                        - region
                        - name
                sveltos:
                  description: The cluster's SveltosCluster, for a MaintenancePolicy that has sveltos in projectTo.
                  type: object
                  properties:
                    connection:
                      type: object
                      description: The management cluster in which Sveltos runs.
                      properties:
                        context:
                          description: A context in the controller's kubeconfig.
                          type: string
                          minLength: 1
                        secretRef:
                          description: A Secret with a kubeconfig that embeds its credentials. Its current or only context is used.
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 53
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            key:
                              type: string
                              pattern: ^[-\w.]{1,253}$
                          required:
                            - name
                            - key
                        proxyURL:
                          description: An HTTP proxy through which the API server is reached.
                          type: string
                          pattern: ^https?:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?\/?$
                        agentOf:
                          description: "A Cluster with connection: {agent: true}, whose agent leads there."
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    namespace:
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    name:
                      description: The SveltosCluster's name. By default it is the Cluster's.
                      type: string
                      minLength: 1
                  required:
                    - connection
                    - namespace
                maintenancePolicy:
                  description: The MaintenancePolicy to obey. By default it is the Fleet's. Without one, work may start at any time.
                  type: string
                  maxLength: 53
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                vars:
                  description: Variables of any type, which placeholders read as cluster.vars.NAME. An edit goes through the stages.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              required:
                - connection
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
                identity:
                  description: The UID of the kube-system namespace.
                  type: string
                kubernetesVersion:
                  description: The API server's version when it was last read. It is read only while a rollout depends on it.
                  type: string
                unreachable:
                  type: object
                  properties:
                    reason:
                      type: string
                    message:
                      type: string
                    until:
                      type: string
                      format: date-time
                  required:
                    - reason
                    - message
                owner:
                  description: The replica of sluice serve that works on the cluster. Only a hub has replicas.
                  type: object
                  properties:
                    replica:
                      type: string
                      description: The name of the replica's Lease.
                    moving:
                      description: The replica is giving the cluster up, so that another can take it.
                      type: boolean
                    silentSince:
                      description: The replica has stopped answering. Another takes the cluster once its Lease has ended.
                      type: string
                      format: date-time
                  required:
                    - replica
                plannedOutageUntil:
                  description: An upgrade is restarting the API server, which is expected to be unreachable until this time at most.
                  type: string
                  format: date-time
                projected:
                  type: object
                  properties:
                    karpenter:
                      description: The cluster's NodePools may have budgets that Sluice added.
                      type: boolean
                    sveltos:
                      description: The SveltosCluster that may hold a window that Sluice set.
                      type: object
                      properties:
                        connection:
                          type: object
                          description: The management cluster in which Sveltos runs.
                          properties:
                            context:
                              description: A context in the controller's kubeconfig.
                              type: string
                              minLength: 1
                            secretRef:
                              description: A Secret with a kubeconfig that embeds its credentials. Its current or only context is used.
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 53
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                key:
                                  type: string
                                  pattern: ^[-\w.]{1,253}$
                              required:
                                - name
                                - key
                            proxyURL:
                              description: An HTTP proxy through which the API server is reached.
                              type: string
                              pattern: ^https?:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?\/?$
                            agentOf:
                              description: "A Cluster with connection: {agent: true}, whose agent leads there."
                              type: string
                              maxLength: 53
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        namespace:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                        name:
                          description: The SveltosCluster's name. By default it is the Cluster's.
                          type: string
                          minLength: 1
                      required:
                        - connection
                        - namespace
                    findings:
                      description: The ways in which the other systems do not follow the policy.
                      type: array
                      items:
                        type: object
                        properties:
                          severity:
                            type: string
                            enum:
                              - Blocker
                              - Warning
                              - Info
                          code:
                            type: string
                          cluster:
                            type: string
                          object:
                            type: string
                          message:
                            type: string
                        required:
                          - severity
                          - code
                          - message
                credential:
                  description: The expiry and problems of the token of Sluice's ServiceAccount.
                  type: object
                  properties:
                    expires:
                      type: string
                      format: date-time
                    findings:
                      type: array
                      items:
                        type: object
                        properties:
                          severity:
                            type: string
                            enum:
                              - Blocker
                              - Warning
                              - Info
                          code:
                            type: string
                          cluster:
                            type: string
                          object:
                            type: string
                          message:
                            type: string
                        required:
                          - severity
                          - code
                          - message
                agent:
                  description: The enrolment and the tunnels of the cluster's agent.
                  type: object
                  properties:
                    token:
                      description: The enrolment token that has not been used yet.
                      type: object
                      properties:
                        hash:
                          type: string
                        expires:
                          type: string
                          format: date-time
                      required:
                        - hash
                        - expires
                    key:
                      description: The agent's Ed25519 key.
                      type: object
                      properties:
                        publicKey:
                          type: string
                        identity:
                          type: string
                          description: The UID of kube-system in the cluster for which the key is accepted.
                        since:
                          type: string
                          format: date-time
                      required:
                        - publicKey
                        - identity
                        - since
                    rotationRequested:
                      description: The agent has yet to replace its key.
                      type: string
                      format: date-time
                    revoked:
                      type: string
                      format: date-time
                    tunnels:
                      description: Newest first. A tunnel stays listed if its replica stops.
                      type: array
                      items:
                        type: object
                        properties:
                          id:
                            type: string
                          process:
                            type: string
                            description: Identifies the agent's process, whose next tunnel replaces this one.
                          hostname:
                            type: string
                            description: The name of the agent's pod or machine.
                          version:
                            type: string
                            description: The version of Sluice that the agent runs.
                          since:
                            type: string
                            format: date-time
                          replica:
                            type: object
                            description: The replica of sluice serve that holds the tunnel.
                            properties:
                              host:
                                type: string
                              port:
                                type: integer
                              pod:
                                type: object
                                properties:
                                  namespace:
                                    type: string
                                  name:
                                    type: string
                                required:
                                  - namespace
                                  - name
                            required:
                              - host
                              - port
                        required:
                          - id
                          - process
                          - hostname
                          - version
                          - since
                          - replica
                    disconnected:
                      description: When the last tunnel was closed.
                      type: string
                      format: date-time
                pausedSince:
                  type: string
                  format: date-time
                onboarded:
                  description: The cluster's addons have all been healthy once, so further installs wait for a maintenance window.
                  type: boolean
              default:
                observedGeneration: -1
