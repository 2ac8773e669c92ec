/** The versions of built-in kinds that each minor stops serving. `*` stands for every kind of that version. */
const removals: Readonly<Record<number, Readonly<Record<string, string>>>> = {
  16: {
    'extensions/v1beta1': 'DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet',
    'apps/v1beta1': '*',
    'apps/v1beta2': '*',
  },
  22: {
    'admissionregistration.k8s.io/v1beta1': 'MutatingWebhookConfiguration ValidatingWebhookConfiguration',
    'apiextensions.k8s.io/v1beta1': '*',
    'apiregistration.k8s.io/v1beta1': '*',
    'certificates.k8s.io/v1beta1': 'CertificateSigningRequest',
    'coordination.k8s.io/v1beta1': 'Lease',
    'extensions/v1beta1': 'Ingress',
    'networking.k8s.io/v1beta1': 'Ingress IngressClass',
    'rbac.authorization.k8s.io/v1beta1': '*',
    'scheduling.k8s.io/v1beta1': 'PriorityClass',
    'storage.k8s.io/v1beta1': 'CSIDriver CSINode StorageClass VolumeAttachment',
  },
  25: {
    'autoscaling/v2beta1': '*',
    'batch/v1beta1': '*',
    'discovery.k8s.io/v1beta1': '*',
    'events.k8s.io/v1beta1': '*',
    'node.k8s.io/v1beta1': '*',
    'policy/v1beta1': '*',
  },
  26: { 'autoscaling/v2beta2': '*', 'flowcontrol.apiserver.k8s.io/v1beta1': '*' },
  27: { 'storage.k8s.io/v1beta1': 'CSIStorageCapacity' },
  29: { 'flowcontrol.apiserver.k8s.io/v1beta2': '*' },
  32: { 'flowcontrol.apiserver.k8s.io/v1beta3': '*' },
  34: { 'admissionregistration.k8s.io/v1beta1': 'ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding' },
  37: { 'networking.k8s.io/v1beta1': 'IPAddress ServiceCIDR', 'storage.k8s.io/v1beta1': 'VolumeAttributesClass' },
};

/** Returns the first minor that does not serve a kind at this version. */
export function removedIn(apiVersion: string, kind: string): number | undefined {
  const found = Object.entries(removals).find(([, kinds]) =>
    kinds[apiVersion]?.split(' ').some((each) => each === '*' || each === kind),
  );
  return found && Number(found[0]);
}

export interface RequestedApi {
  /** The resource as kubectl takes it, such as `flowschemas.v1beta3.flowcontrol.apiserver.k8s.io`. */
  readonly resource: string;
  readonly removedIn: number;
}

/**
 * Returns the deprecated APIs that an API server has been asked for since it started, if their removal is scheduled.
 */
export function requestedApisIn(metrics: string): RequestedApi[] {
  const series = [...metrics.matchAll(/^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm)];
  const all = series.flatMap(([, labels = '']) => {
    const {
      group,
      version,
      resource,
      removed_release: release,
    } = Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((match) => match.slice(1)));
    return release
      ? { resource: [resource, version, group].filter(Boolean).join('.'), removedIn: Number(release.split('.')[1]) }
      : [];
  });
  return [...new Map(all.map((each) => [each.resource, each])).values()];
}
