// Finds the objects, or the parts of objects, that a rule's `kind` stands for.

import { isMapping } from '../../../../model/values/merge.ts';
import { parseYaml } from '../../../../yaml/index.ts';
import {
  checkedKindOf,
  isRuleView,
  isSameKind,
  meshConfigMaps,
  partKinds,
  type RuleView,
} from '../../spec/rules/kinds.ts';
import { valuesAtPath } from '../../spec/rules/paths.ts';
import type { MeshRule } from '../../spec/rules/rule.ts';
import { proxyRevisionOf } from '../istio/injection.ts';
import type { MeshWorkload } from '../istio/workloads.ts';
import { objectLabelOf } from '../istio/workloads.ts';
import type { CheckContext } from './context.ts';
import type { ObjectField } from './findings.ts';

export interface RuleInput extends ObjectField {
  /** The value is undefined for text that should have held a mapping in YAML, and does not. */
  readonly value: unknown;
}

function mappingIn(text: unknown): unknown {
  try {
    const value = parseYaml(String(text)) ?? {};
    return isMapping(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

const inside = ({ object, path, value }: RuleInput, ...steps: string[]): RuleInput[] =>
  valuesAtPath(value, steps).map((found) => ({ object, path: [...path, ...found.path], value: found.value }));

const parsed = (input: RuleInput): RuleInput => ({ ...input, value: mappingIn(input.value) });

/**
 * Returns the templates of meshed workloads. One on the host's network gets no proxy, but counts if it would otherwise
 * get one.
 */
function podTemplates(context: CheckContext): RuleInput[] {
  const offHost = ({ template, ...rest }: MeshWorkload): MeshWorkload => ({
    ...rest,
    template: { ...template, spec: { ...template.spec, hostNetwork: false } },
  });
  return context.workloads
    .filter((each) => context.isMeshed(offHost(each)))
    .map(({ object, path, template }) => ({ object, path, value: template }));
}

/** Returns one pod of each workload, with what the injector added. */
const runningPods = ({ workloads }: CheckContext): RuleInput[] =>
  workloads
    .flatMap(({ pods }) => pods.find(proxyRevisionOf) ?? [])
    .map((pod) => ({ object: objectLabelOf('Pod', pod), path: [], value: pod }));

const meshConfigs = (context: CheckContext): RuleInput[] =>
  context
    .objectsOf(meshConfigMaps)
    .filter(({ metadata }) => /^istio(-|$)/.test(metadata.name))
    .flatMap((map) => inside({ object: objectLabelOf('ConfigMap', map), path: [], value: map }, 'data', 'mesh'))
    .map(parsed);

const proxySettings = (context: CheckContext): RuleInput[] => [
  ...meshConfigs(context).flatMap((each) => inside(each, 'defaultConfig')),
  ...podTemplates(context)
    .flatMap((each) => inside(each, 'metadata', 'annotations', 'proxy.istio.io/config'))
    .map(parsed),
];

const inputsOfView: Record<RuleView, (context: CheckContext) => RuleInput[]> = {
  PodTemplate: podTemplates,
  RunningPod: runningPods,
  MeshConfig: meshConfigs,
  ProxySettings: proxySettings,
};

export function ruleInputsOf(context: CheckContext, rule: Pick<MeshRule, 'kind' | 'group'>): RuleInput[] {
  const resource = checkedKindOf(rule);
  if (!resource) return rule.kind && isRuleView(rule.kind) ? inputsOfView[rule.kind](context) : [];
  const part = partKinds.find((each) => isSameKind(each, resource))?.part;
  const objects = part ? context.mesh[part] : context.objectsOf(resource);
  return objects.map((value) => ({ object: objectLabelOf(resource.kind, value), path: [], value }));
}
