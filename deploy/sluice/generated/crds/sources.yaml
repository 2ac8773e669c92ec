# Written by "npm run generate" from the schemas in src/.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sources.sluice.dev
spec:
  group: sluice.dev
  scope: Cluster
  names:
    kind: Source
    plural: sources
    shortNames: []
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          type: string
          jsonPath: .status.state
        - name: Commit
          type: string
          jsonPath: .status.applied.id
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                git:
                  type: object
                  properties:
                    url:
                      type: string
                      maxLength: 2000
                    branch:
                      description: By default, the repository's default branch.
                      type: string
                      maxLength: 255
                    tag:
                      type: string
                      maxLength: 255
                    semver:
                      type: string
                      minLength: 1
                      maxLength: 255
                      description: The tag with the highest version in this range.
                    commit:
                      type: string
                      pattern: ^([0-9a-f]{40}|[0-9a-f]{64})$
                    secretRef:
                      description: "For HTTPS: username and password, or bearerToken, and ca.crt. For SSH: identity and known_hosts."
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
                oci:
                  type: object
                  properties:
                    url:
                      type: string
                      maxLength: 2000
                    tag:
                      description: The default is latest.
                      type: string
                      pattern: ^\w[\w.-]{0,127}$
                    semver:
                      type: string
                      minLength: 1
                      maxLength: 255
                      description: The tag with the highest version in this range.
                    digest:
                      type: string
                      pattern: ^sha256:[0-9a-f]{64}$
                    plainHTTP:
                      description: The registry has no TLS. It must then be on this machine.
                      type: boolean
                    secretRef:
                      description: A Secret with username and password, or .dockerconfigjson, and ca.crt.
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
                paths:
                  description: Files and folders, each read as -f reads it. By default, the root.
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                recursive:
                  description: Read the subfolders of paths too, as -R does.
                  type: boolean
                interval:
                  description: The time between two polls. The default is 1m.
                  type: string
                prune:
                  description: Delete the resources that the files no longer have. A deleted change is withdrawn stage by stage.
                  type: boolean
                decryption:
                  type: object
                  properties:
                    secretRef:
                      type: object
                      description: "A Secret with SOPS keys: age identities as *.agekey, and PGP private keys as *.asc."
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      required:
                        - name
                  required:
                    - secretRef
                verify:
                  type: object
                  properties:
                    secretRef:
                      type: object
                      description: "A Secret with the public keys of those who may sign. For git: *.asc (PGP) and *.sshpub. For oci: *.pub (cosign)."
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      required:
                        - name
                  required:
                    - secretRef
                webhook:
                  type: object
                  properties:
                    secretRef:
                      type: object
                      description: A Secret whose key "token" is the secret of the webhook.
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      required:
                        - name
                  required:
                    - secretRef
                commitStatus:
                  description: Report each change's stages as statuses of its commit.
                  type: object
                  properties:
                    provider:
                      type: string
                      enum:
                        - github
                        - gitlab
                        - gitea
                    secretRef:
                      type: object
                      description: A Secret with an access token, under "token", "bearerToken" or "password".
                      properties:
                        name:
                          type: string
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      required:
                        - name
                    address:
                      description: The root of the host's API, if it cannot be derived from git.url.
                      type: string
                      maxLength: 2000
                  required:
                    - provider
                    - secretRef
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
                state:
                  type: string
                  enum:
                    - Ready
                    - Failing
                reason:
                  type: string
                message:
                  type: string
                until:
                  type: string
                  format: date-time
                applied:
                  description: The last commit that was applied.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The hash of a Git commit, or the digest of an OCI artifact.
                    author:
                      type: string
                    subject:
                      description: The first line of its message.
                      type: string
                    time:
                      type: string
                      format: date-time
                    specDigest:
                      type: string
                      description: A digest of the Source's spec at that time.
                    summary:
                      type: string
                    warnings:
                      description: The first of the warnings that apply would have printed.
                      type: array
                      items:
                        type: string
                  required:
                    - id
                    - time
                    - specDigest
                    - summary
                refused:
                  description: The newest commit, if it was read and could not be applied.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The hash of a Git commit, or the digest of an OCI artifact.
                    author:
                      type: string
                    subject:
                      description: The first line of its message.
                      type: string
                  required:
                    - id
                applying:
                  description: The resources of this commit are being stored. No rollout moves until all of them are.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The hash of a Git commit, or the digest of an OCI artifact.
                    author:
                      type: string
                    subject:
                      description: The first line of its message.
                      type: string
                  required:
                    - id
                handledSyncRequest:
                  description: The last request of source sync that has been answered.
                  type: string
                commitStatuses:
                  type: object
                  properties:
                    sent:
                      type: object
                      description: For each commit and change, the statuses that the host has.
                      additionalProperties:
                        type: array
                        items:
                          type: string
                    error:
                      type: string
                  required:
                    - sent
              default:
                observedGeneration: -1
