// Whether a cluster, and its fleet, can move to another control plane. `mesh check` and a migration both ask here.
import type { Mesh } from '../../spec/objects.ts';
import { isSameKind, istioKinds, type Kind, meshConfigMaps, partKinds, resourceOf } from '../../spec/rules/kinds.ts';
import type { Rule } from '../../spec/rules/rule.ts';
import { type Question, rulesOf } from '../../spec/rules/schema.ts';
import { checks } from './built-ins/index.ts';
import { type Count, clusterCounters, fleetCounters, measure, type Scale } from './built-ins/scale.ts';
import { Survey } from './context.ts';
import { applyFieldRule } from './field-rules.ts';
import { findingOf, type MeshFinding, type Sighting } from './findings.ts';
import { subjectsOf } from './rule-inputs.ts';

export type { MeshFinding, Question, Scale };

const isKeyOf = <Table extends object>(table: Table, key: PropertyKey | undefined): key is keyof Table =>
  key !== undefined && key in table;

/** What `Mesh.configuration` must hold, as far as the cluster serves it. */
export function kindsToRead(question: Question): Kind[] {
  const rules = rulesOf(question);
  const readsSettings = rules.some(
    ({ kind, builtIn }) => kind === 'MeshConfig' || kind === 'ProxySettings' || builtIn === 'UnreadableSettings',
  );
  const wanted = [
    ...istioKinds,
    ...rules.flatMap((rule) => resourceOf(rule) ?? []),
    ...(readsSettings ? [meshConfigMaps] : []),
  ];
  return wanted.filter(
    (kind, index) => ![...partKinds, ...wanted.slice(0, index)].some((other) => isSameKind(kind, other)),
  );
}

const overLimit = ({ limit = 0 }: Rule, counts: readonly Count[]): Sighting[] =>
  counts
    .filter(({ amount }) => amount > limit)
    .map((count) => ({ ...count, problem: `${count.says}, and the limit is ${limit}.` }));

function sightingsOf(rule: Rule, survey: Survey): Iterable<Sighting> {
  const { builtIn } = rule;
  if (!builtIn) return applyFieldRule(rule, subjectsOf(survey, rule));
  if (isKeyOf(checks, builtIn)) return checks[builtIn](survey);
  return isKeyOf(clusterCounters, builtIn) ? overLimit(rule, clusterCounters[builtIn](survey)) : [];
}

const ranks = { Blocker: 0, Warning: 1, Info: 2 };

export const gravestFirst = <Item extends Pick<MeshFinding, 'severity'>>(findings: readonly Item[]): Item[] =>
  findings.toSorted((a, b) => ranks[a.severity] - ranks[b.severity]);

/** It judges only what has yet to move, so it can be asked again at any point of a migration. */
export function checkMesh(mesh: Mesh, question: Question): MeshFinding[] {
  const survey = new Survey(mesh, question);
  const findingsOf = (rule: Rule) =>
    [...sightingsOf(rule, survey)]
      .map((each) => findingOf(rule, each))
      .sort((a, b) => a.object.localeCompare(b.object));
  return gravestFirst(rulesOf(question).flatMap(findingsOf));
}

export const scaleOf = (mesh: Mesh): Scale => measure(new Survey(mesh, { compatibility: 'istio' }));

/** The limits that hold for all of a fleet's clusters together. */
export function checkFleet(scales: readonly Scale[], question: Question): MeshFinding[] {
  return rulesOf(question).flatMap((rule) =>
    isKeyOf(fleetCounters, rule.builtIn)
      ? overLimit(rule, [fleetCounters[rule.builtIn](scales)]).map((each) => findingOf(rule, each))
      : [],
  );
}
