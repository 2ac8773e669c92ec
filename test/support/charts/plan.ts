// This file holds a plan to what its upgrade then really changed, as helm and kubectl show that. It shares no logic with
// Sluice's comparison.
import { isDeepStrictEqual } from 'node:util';
import { parseManifest } from '../../../src/helm/manifest.ts';
import { canonicalJson } from '../../../src/model/values/digest.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { ok, wrong } from './verdicts.ts';

const isWorkload = ({ kind }) => ['Deployment', 'DaemonSet', 'StatefulSet'].includes(kind);
const isDefinition = ({ kind }) => kind === 'CustomResourceDefinition';
const hookOf = ({ metadata }) => metadata.annotations?.['helm.sh/hook'];

const titleOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;

/**
 * Returns the release as helm has recorded it, the cluster's pods, and the live objects: the release's, those that an
 * `earlier` snapshot had, and every CRD.
 */
export async function snapshotOf(observer, earlier = undefined) {
  const recorded = async (part) => parseManifest((await observer.helm(['get', part, observer.release])).stdout);
  const listed = async (...args) =>
    JSON.parse((await observer.kubectl(['get', ...args, '--output=json'])).stdout).items;
  const declared = [...(earlier?.declared ?? []), ...(await observer.declared())];
  const objects = (
    await observer.live([...new Map(declared.map((each) => [JSON.stringify(each), each])).values()])
  ).filter((each) => !isDefinition(each));
  return {
    declared,
    manifest: await recorded('manifest'),
    hooks: (await recorded('hooks')).filter((each) => !hookOf(each).startsWith('test')),
    live: [...objects, ...(await listed('crds'))],
    pods: (await listed('pods', '--all-namespaces')).filter(({ metadata }) => !metadata.deletionTimestamp),
  };
}

/** The server and its controllers count revisions in annotations, and Sluice notes what it has applied. */
function contentOf({ metadata: { labels, annotations }, status: _, ...rest }) {
  const own = Object.entries(annotations ?? {}).filter(
    ([key]) => !/^(sluice\.dev\/|deployment\.|deprecated\.)/.test(key),
  );
  return { labels, annotations: Object.fromEntries(own), rest };
}

/** Returns what became of each object that is not as it was, by its title. */
function fatesOf(before, after, view = (object) => object) {
  const byTitle = (objects) => {
    const all = new Map();
    for (const each of objects) all.set(titleOf(each), [...(all.get(titleOf(each)) ?? []), view(each)]);
    return all;
  };
  const [old, next] = [byTitle(before), byTitle(after)];
  const fateOf = (title) => (!old.has(title) ? 'Create' : next.has(title) ? 'Update' : 'Delete');
  const titles = [...new Set([...old.keys(), ...next.keys()])];
  return new Map(
    titles.filter((each) => !isDeepStrictEqual(old.get(each), next.get(each))).map((each) => [each, fateOf(each)]),
  );
}

/** Returns a fault for each fact that only one side has. */
function mismatches(planned, real) {
  return [
    ...[...new Set(real)].filter((each) => !planned.includes(each)).map((each) => `missed: ${each}`),
    ...[...new Set(planned)].filter((each) => !real.includes(each)).map((each) => `invented: ${each}`),
  ];
}

const plannedTitle = ({ kind, name }) => `${kind} ${name}`;

/** A manifest may spell out a default, and so change while its object does not. */
function objectFaults(objects, before, after) {
  const live = fatesOf(before.live, after.live, contentOf);
  const recorded = [...fatesOf(before.manifest, after.manifest)].map(([title, fate]) => [
    title,
    live.get(title) ?? (fate === 'Delete' ? 'Leave' : fate),
  ]);
  const hooks = [...fatesOf(before.hooks, after.hooks)].map(([title, fate]) => `${fate} hook ${title}`);
  return mismatches(
    objects.map((each) => `${each.action} ${each.hook ? 'hook ' : ''}${plannedTitle(each)}`),
    [...[...live, ...recorded].map(([title, fate]) => `${fate} ${title}`), ...hooks],
  );
}

function restartFaults(objects, before, after) {
  const podsOf = ({ metadata, spec }, { pods }) =>
    pods
      .filter(
        (pod) => pod.metadata.namespace === metadata.namespace && pod.metadata.ownerReferences?.[0].kind !== 'Job',
      )
      .filter((pod) =>
        Object.entries(spec.selector.matchLabels ?? {}).every(([key, value]) => pod.metadata.labels?.[key] === value),
      )
      .map((pod) => pod.metadata.uid);
  const kept = before.live.filter(
    (each) => isWorkload(each) && after.live.some((other) => titleOf(other) === titleOf(each)),
  );
  const withPods = kept.filter((each) => podsOf(each, before).length > 0);
  const replaced = withPods.filter((each) => !podsOf(each, before).some((uid) => podsOf(each, after).includes(uid)));
  const judged = objects.filter((each) => each.restarts && withPods.map(titleOf).includes(plannedTitle(each)));
  return mismatches(
    judged.map((each) => `a restart of ${plannedTitle(each)}`),
    replaced.map((each) => `a restart of ${titleOf(each)}`),
  );
}

function imageFaults(objects, before, after) {
  const containersOf = ({ live }) =>
    live.filter(isWorkload).flatMap((workload) => {
      const { containers, initContainers = [] } = workload.spec.template.spec;
      return [...containers, ...initContainers].map(({ name, image }) => ({ title: titleOf(workload), name, image }));
    });
  const earlier = containersOf(before);
  const changed = containersOf(after).filter((each) => !earlier.some((old) => isDeepStrictEqual(old, each)));
  return mismatches(
    objects
      .filter((each) => isWorkload(each) && !each.hook)
      .flatMap((each) =>
        (each.images ?? []).flatMap(({ to }) => (to ? `the image ${to} in ${plannedTitle(each)}` : [])),
      ),
    changed.map(({ title, image }) => `the image ${image} in ${title}`),
  );
}

function fieldsIn(schema, path) {
  const parts = [
    ...Object.entries(schema.properties ?? {}).map(([key, part]) => [
      path.endsWith(' ') ? path + key : `${path}.${key}`,
      part,
    ]),
    ...(schema.items ? [[`${path}[]`, schema.items]] : []),
    ...(schema.additionalProperties instanceof Object ? [[`${path}.*`, schema.additionalProperties]] : []),
  ];
  return parts.flatMap(([field, part]) => [{ field, parent: path }, ...fieldsIn(part, field)]);
}

function definitionFaults(objects, before, after) {
  const outlineOf = ({ spec }) => [
    ...spec.versions.map(({ name }) => ({ field: `${name} `, parent: '' })),
    ...spec.versions.flatMap(({ name, schema }) => fieldsIn(schema.openAPIV3Schema, `${name} `)),
  ];
  /** Of a field that comes or goes with all that is in it, only the outermost counts. */
  const onlyIn = (one, other) => {
    const theirs = new Set(['', ...outlineOf(other).map(({ field }) => field)]);
    return outlineOf(one).flatMap(({ field, parent }) =>
      !theirs.has(field) && theirs.has(parent) ? field.trim() : [],
    );
  };
  const real = before.live.filter(isDefinition).flatMap((old) => {
    const next = after.live.find((each) => titleOf(each) === titleOf(old)) ?? old;
    const about = (verb) => (field) => `${old.metadata.name} ${verb} ${field}`;
    return [...onlyIn(next, old).map(about('gains')), ...onlyIn(old, next).map(about('loses'))];
  });
  const planned = objects.flatMap(({ name, action, definition }) => {
    if (action !== 'Update' || !definition) return [];
    const { versions, fields } = definition;
    return [
      ...[...versions.added, ...fields.added].map((each) => `${name} gains ${each}`),
      ...[...versions.removed, ...fields.removed].map((each) => `${name} loses ${each}`),
    ];
  });
  return mismatches(planned, real);
}

/** Returns how much more often each line is among `added` than among `removed`. */
function balanceOf(removed, added) {
  const balance = new Map();
  for (const line of removed) balance.set(line, (balance.get(line) ?? 0) - 1);
  for (const line of added) balance.set(line, (balance.get(line) ?? 0) + 1);
  return [...balance].flatMap(([line, count]) =>
    count === 0 ? [] : `${count > 0 ? '+' : ''}${count} × ${line.trim()}`,
  );
}

/** Compares the lines of the unified diff with those of helm's records, for the objects in which nothing is masked. */
function lineFaults({ diff, objects }, before, after) {
  const sections = diff
    .split(/^--- .*\n\+\+\+ /m)
    .slice(1)
    .map((section) => section.split('\n'))
    .map(([heading, ...lines]) => ({ title: heading.replace(/ \S+\//, ' ').replace(' (hook)', ''), lines }));
  const masked = sections.filter(({ lines }) => lines.some((line) => /\[(secret|random)/.test(line)));
  const left = objects.filter(({ action }) => action === 'Leave').map(plannedTitle);
  const skipped = [...masked.map(({ title }) => title), ...left];
  const isJudged = (title) => !skipped.includes(title) && !title.startsWith('CustomResourceDefinition');
  const recordedLines = ({ manifest, hooks }) =>
    [...manifest, ...hooks]
      .filter((each) => isJudged(titleOf(each)))
      .flatMap((each) =>
        toYaml(JSON.parse(canonicalJson(each)))
          .trimEnd()
          .split('\n'),
      );
  const shown = sections.filter(({ title }) => isJudged(title)).flatMap(({ lines }) => lines);
  const signed = (sign) => shown.filter((line) => line[0] === sign).map((line) => line.slice(1));
  return mismatches(balanceOf(signed('-'), signed('+')), balanceOf(recordedLines(before), recordedLines(after)));
}

/** Judges the plan of an upgrade that has worked, by snapshots from before and after it. */
export function judgePlan({ differences, findings }, before, after) {
  const objects = differences.flatMap((each) => each.objects ?? []);
  const faults = [
    ...findings.filter(({ severity }) => severity === 'Blocker').map(({ message }) => `invented: ${message}`),
    ...[objectFaults, restartFaults, imageFaults, definitionFaults].flatMap((each) => each(objects, before, after)),
    ...lineFaults({ diff: differences.map(({ diff }) => diff).join(''), objects }, before, after),
  ];
  return faults.length > 0
    ? wrong(`The plan has ${faults.length} faults. It has ${faults.slice(0, 4).join('; ')}`)
    : ok();
}
