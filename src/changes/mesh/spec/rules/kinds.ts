import { groupOf, pluralOf } from '../../../../model/kubernetes/objects.ts';
import { type ConfigObject, meshKinds } from '../objects.ts';

export interface CheckedKind {
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  /** Only the objects in it are needed. */
  readonly namespace?: string;
}

const kindsIn = (group: string, ...kinds: string[]): CheckedKind[] =>
  kinds.map((kind) => ({ group, kind, plural: pluralOf(kind) }));

/** What istiod reads. */
export const istioKinds: readonly CheckedKind[] = [
  ...kindsIn(
    'networking.istio.io',
    'DestinationRule',
    'EnvoyFilter',
    'Gateway',
    'ProxyConfig',
    'ServiceEntry',
    'Sidecar',
    'VirtualService',
    'WorkloadEntry',
    'WorkloadGroup',
  ),
  ...kindsIn('security.istio.io', 'AuthorizationPolicy', 'PeerAuthentication', 'RequestAuthentication'),
  ...kindsIn('telemetry.istio.io', 'Telemetry'),
  ...kindsIn('extensions.istio.io', 'TrafficExtension', 'WasmPlugin'),
];

/** What every `Mesh` holds, by the part that holds it. */
export const partKinds = Object.entries(meshKinds).map(([part, { apiVersion, kind, plural }]) => ({
  part: part as keyof typeof meshKinds,
  group: groupOf(apiVersion),
  kind,
  plural,
}));

export const meshConfigMaps: CheckedKind = {
  group: '',
  kind: 'ConfigMap',
  plural: 'configmaps',
  namespace: 'istio-system',
};

/** What a rule can be about besides a resource. subjects.ts says what each is. */
export const ruleViews = ['PodTemplate', 'RunningPod', 'MeshConfig', 'ProxySettings'] as const;
export type RuleView = (typeof ruleViews)[number];

export const isRuleView = (kind: string): kind is RuleView => ruleViews.some((view) => view === kind);

/** Those that need no group. A bare Gateway is Istio's. */
export const knownKinds: readonly CheckedKind[] = [...istioKinds, ...partKinds];

export const kindOf = ({ apiVersion, kind }: ConfigObject) => ({ group: groupOf(apiVersion), kind });

export const isSameKind = (
  one: Pick<CheckedKind, 'group' | 'kind'>,
  other: Pick<CheckedKind, 'group' | 'kind'>,
): boolean => one.group === other.group && one.kind === other.kind;

/** The resource that a rule names. Undefined for a view, or for a kind that is unknown and has no group. */
export function checkedKindOf({
  kind,
  group,
  plural,
}: {
  kind?: string;
  group?: string;
  plural?: string;
}): CheckedKind | undefined {
  if (kind === undefined || group === undefined) return knownKinds.find((each) => each.kind === kind);
  return { group, kind, plural: plural ?? pluralOf(kind) };
}
