// The values that a rule's kind stands for.

import { isMapping } from '../../../../model/values/merge.ts';
import { parseYaml } from '../../../../yaml/index.ts';
import { isSameKind, isView, meshConfigMaps, partKinds, resourceOf, type View } from '../../spec/rules/kinds.ts';
import { valuesAt } from '../../spec/rules/paths.ts';
import type { Rule } from '../../spec/rules/rule.ts';
import { proxyRevisionOf } from '../istio/injection.ts';
import type { Workload } from '../istio/workloads.ts';
import { nameOf } from '../istio/workloads.ts';
import type { Survey } from './context.ts';
import type { Place } from './findings.ts';

export interface Subject extends Place {
  /** Undefined for text that should have held a mapping in YAML, and does not. */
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

const inside = ({ object, path, value }: Subject, ...steps: string[]): Subject[] =>
  valuesAt(value, steps).map((found) => ({ object, path: [...path, ...found.path], value: found.value }));

const parsed = (subject: Subject): Subject => ({ ...subject, value: mappingIn(subject.value) });

/** Those on the host's network get no proxy, but count if they would otherwise. */
function podTemplates(survey: Survey): Subject[] {
  const offHost = ({ template, ...rest }: Workload): Workload => ({
    ...rest,
    template: { ...template, spec: { ...template.spec, hostNetwork: false } },
  });
  return survey.workloads
    .filter((each) => survey.isMeshed(offHost(each)))
    .map(({ object, path, template }) => ({ object, path, value: template }));
}

/** One of each workload, with what the injector added. */
const runningPods = ({ workloads }: Survey): Subject[] =>
  workloads
    .flatMap(({ pods }) => pods.find(proxyRevisionOf) ?? [])
    .map((pod) => ({ object: nameOf('Pod', pod), path: [], value: pod }));

const meshConfigs = (survey: Survey): Subject[] =>
  survey
    .objectsOf(meshConfigMaps)
    .filter(({ metadata }) => /^istio(-|$)/.test(metadata.name))
    .flatMap((map) => inside({ object: nameOf('ConfigMap', map), path: [], value: map }, 'data', 'mesh'))
    .map(parsed);

const proxySettings = (survey: Survey): Subject[] => [
  ...meshConfigs(survey).flatMap((each) => inside(each, 'defaultConfig')),
  ...podTemplates(survey)
    .flatMap((each) => inside(each, 'metadata', 'annotations', 'proxy.istio.io/config'))
    .map(parsed),
];

const subjectsOfView: Record<View, (survey: Survey) => Subject[]> = {
  PodTemplate: podTemplates,
  RunningPod: runningPods,
  MeshConfig: meshConfigs,
  ProxySettings: proxySettings,
};

export function subjectsOf(survey: Survey, rule: Pick<Rule, 'kind' | 'group'>): Subject[] {
  const resource = resourceOf(rule);
  if (!resource) return rule.kind && isView(rule.kind) ? subjectsOfView[rule.kind](survey) : [];
  const part = partKinds.find((each) => isSameKind(each, resource))?.part;
  const objects = part ? survey.mesh[part] : survey.objectsOf(resource);
  return objects.map((value) => ({ object: nameOf(resource.kind, value), path: [], value }));
}
