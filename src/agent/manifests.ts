import { rbacGroup } from '../model/access/rbac.ts';
import { keySecretName } from './keys.ts';

const tokenSecretName = 'sluice-agent-token';

export interface ManifestOptions {
  readonly server: URL;
  readonly namespace: string;
  readonly image: string;
  /** The ClusterRole with which Sluice works in the cluster. */
  readonly clusterRole: string;
  readonly ca?: string;
  readonly token?: string;
}

const name = 'sluice-agent';
/**
 * The authorities are a part of the pod, and not a ConfigMap. Wrong ones then fail a rolling update, while the old pods
 * keep theirs.
 */
const authoritiesAnnotation = 'sluice.dev/ca';
const labels = { 'app.kubernetes.io/name': name };
const mountPath = '/etc/sluice-agent';
const probePort = 8080;

/**
 * Returns the objects that run an agent. Only the token's Secret is particular to a cluster, so without a token one
 * Addon can deliver them to every cluster.
 */
export function agentManifests(options: ManifestOptions): object[] {
  const { namespace, clusterRole, ca, token } = options;
  const metadata = { name, namespace, labels };
  const rbac = `${rbacGroup}/v1`;
  const subjects = [{ kind: 'ServiceAccount', name, namespace }];
  const secretRule = { apiGroups: [''], resources: ['secrets'] };
  const tokenSecret = { kind: 'Secret', metadata: { ...metadata, name: tokenSecretName }, stringData: { token } };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: rbac,
      kind: 'ClusterRoleBinding',
      // A second installation of Sluice has its agent in another namespace, and needs a binding of its own.
      metadata: { name: namespace === name ? name : `${name}-${namespace}`, labels },
      roleRef: { apiGroup: rbacGroup, kind: 'ClusterRole', name: clusterRole },
      subjects,
    },
    {
      apiVersion: rbac,
      kind: 'Role',
      metadata,
      rules: [
        // RBAC cannot narrow "create" to a name.
        { ...secretRule, verbs: ['create'] },
        { ...secretRule, resourceNames: [keySecretName], verbs: ['get', 'update'] },
      ],
    },
    { apiVersion: rbac, kind: 'RoleBinding', metadata, roleRef: { apiGroup: rbacGroup, kind: 'Role', name }, subjects },
    ...(token ? [{ apiVersion: 'v1', ...tokenSecret }] : []),
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: {
        replicas: 2,
        // A pod is ready once Sluice has accepted it, so a broken version leaves the old pods to roll it back.
        strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
        selector: { matchLabels: labels },
        template: {
          metadata: { labels, ...(ca && { annotations: { [authoritiesAnnotation]: ca } }) },
          spec: podOf(options),
        },
      },
    },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      // A drain that evicted the last connected pod might leave Sluice with no way to uncordon the node.
      spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: labels } },
    },
  ];
}

/**
 * No taint evicts the agent, except from a node that has failed. It cannot tolerate every NoSchedule taint too, since a
 * cordon is one, and a drain would then put it back on the same node for ever.
 */
const tolerations = [
  ...['not-ready', 'unreachable'].map((condition) => ({
    key: `node.kubernetes.io/${condition}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: 60,
  })),
  { operator: 'Exists', effect: 'NoExecute' },
  { key: 'CriticalAddonsOnly', operator: 'Exists' },
  { key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' },
];

function podOf({ server, namespace, image, ca }: ManifestOptions): object {
  const container = {
    name: 'agent',
    image,
    args: [
      ...['agent', 'run', `--server=${server.href.replace(/\/$/, '')}`, `--namespace=${namespace}`],
      `--token-file=${mountPath}/token`,
      ...(ca ? [`--ca-file=${mountPath}/ca.crt`] : []),
      `--listen=0.0.0.0:${probePort}`,
    ],
    // This Secret may set HTTPS_PROXY, which differs from site to site and may hold a login.
    envFrom: [{ secretRef: { name: 'sluice-agent-proxy', optional: true } }],
    env: [{ name: 'NO_PROXY', value: '$(KUBERNETES_SERVICE_HOST)' }],
    readinessProbe: { httpGet: { path: '/readyz', port: probePort }, periodSeconds: 2, timeoutSeconds: 5 },
    resources: { requests: { cpu: '20m', memory: '96Mi' }, limits: { memory: '256Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: 'settings', mountPath, readOnly: true }],
  };
  const fieldRef = { apiVersion: 'v1', fieldPath: `metadata.annotations['${authoritiesAnnotation}']` };
  const sources = [
    { secret: { name: tokenSecretName, optional: true } },
    ...(ca ? [{ downwardAPI: { items: [{ path: 'ca.crt', fieldRef }] } }] : []),
  ];
  const onOtherNodes = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: labels } };
  return {
    serviceAccountName: name,
    // A Service named sluice-* would set variables named SLUICE_*, which Sluice reads as its own settings.
    enableServiceLinks: false,
    priorityClassName: 'system-cluster-critical',
    securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: [{ name: 'settings', projected: { sources } }],
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    affinity: {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: onOtherNodes }],
      },
    },
    tolerations,
  };
}
