import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maxCommentBytes, reviewMarkdown } from '../../../src/cli/commands/plan/markdown.ts';
import { reviewOfPlan } from '../../../src/cli/commands/plan/review.ts';
import { reviewText } from '../../../src/cli/commands/plan/text.ts';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const object = (kind, name, action, rest) => ({ apiVersion: 'v1', kind, name, action, ...rest });
const empty = { rollouts: [], findings: [], resources: [], changes: [], holdUps: [], differences: [], removals: [] };
const textOf = (report, options) =>
  reviewText(reviewOfPlan({ ...empty, ...report }, options), (_, text) => text, options);
const markdownOf = (report, full) => reviewMarkdown(reviewOfPlan({ ...empty, ...report }), { command: 'plan', full });

const stage = (name, day, names, rest) => {
  const period = { start: `2027-03-0${day}T02:00:00.000Z`, end: `2027-03-0${day}T03:00:00.000Z`, forecast: true };
  const clusters = names.map((each) => ({ name: each, state: 'Waiting', units: [], ...period }));
  return { name, pass: 'deliver', state: 'Pending', clusters, ...period, ...rest };
};

const web = object('Deployment', 'web', 'Update', {
  restarts: true,
  images: [
    { from: 'example.com:5000/web:1@sha256:0123456789abcdef', to: 'example.com:5000/web:2@sha256:fedcba9876543210' },
  ],
  diff: '@@ spec.containers[web]\n-      image: web:1\n+      image: web:2\n@@ spec.containers[init]\n-  image: web:1\n+  image: web:2\n',
});
const labelled = object('Service', 'web', 'Update', { folded: 2 });
const difference = (clusters, objects) => ({
  change: 'addon/web',
  clusters,
  summary: 'Release web/web: upgrade web-1 to web-2',
  diff: '--- Service web\n+++ Service web\n-    helm.sh/chart: web-1\n',
  objects,
  irreversible: ['running the hook migrate'],
});
const stages = [stage('dev', 1, ['dev-1']), stage('ope', 3, ['ope-1', 'ope-2'], { approvalAssumed: true })];
const upgrade = {
  changes: ['addon/web'],
  resources: [{ kind: 'Addon', name: 'web', result: 'configured' }],
  differences: [
    difference(['dev-1'], [labelled, web]),
    difference(['ope-1', 'ope-2'], [labelled, web, object('ConfigMap', 'old', 'Delete')]),
  ],
  findings: [
    ...['ope-1', 'ope-2'].map((cluster) => ({
      severity: 'Warning',
      code: 'Drifted',
      object: 'addon/web',
      cluster,
      message: 'Edited.',
    })),
    { severity: 'Blocker', code: 'DryRunRefused', object: 'addon/web', cluster: 'dev-1', message: 'Refused.' },
  ],
  rollouts: [{ change: 'addon/web', revision: 2, scope: 'all', summary: 'web-2', state: 'Pending', stages }],
};

test('a plan is a summary, then findings, then differences, each said once', () => {
  expect(
    textOf(upgrade).split('\naddon/web revision 2 (')[0],
  ).toBe(`1 change on 3 clusters, with 1 blocker and 1 warning.
Would be configured: addon/web

addon/web revision 2 on 3 clusters
  Does         Release web/web: upgrade web-1 to web-2
  Objects      1 updated, 1 deleted, 1 with only new version labels or descriptions
  Images       example.com:5000/web:2 (was 1)
  Restarts     Deployment web
  Deletes      ConfigMap old
  Cannot undo  running the hook migrate
  When         stage ope gets it from Wed 2027-03-03 02:00 to Wed 2027-03-03 03:00 UTC, if approved at once

blocker: addon/web on dev-1: Refused.
warning: addon/web on ope-1, ope-2: Edited.

addon/web on dev-1. Release web/web: upgrade web-1 to web-2
  ~ update Deployment web (restarts its pods)
    in spec.containers[web]:
  -   image: web:1
  +   image: web:2
    the same in spec.containers[init]

  Folded: 2 changes of version labels, checksums and CRDs' descriptions. Nothing else changes in 1 more object.

addon/web on ope-1, ope-2. Release web/web: upgrade web-1 to web-2 (shown for ope-1)
  - DELETE ConfigMap old

  Also 1 object as on the clusters above.
  Folded: 2 changes of version labels, checksums and CRDs' descriptions. Nothing else changes in 1 more object.
`);
  expect(textOf(upgrade, { full: true })).toContain('-    helm.sh/chart: web-1');
  expect(textOf({})).toBe('Nothing would change.\n');
});

test('the time is that of the last stage in which anything changes', () => {
  const onlyDev = { ...upgrade, differences: upgrade.differences.slice(0, 1) };
  expect(textOf(onlyDev)).toMatch(/When +stage dev gets it from Mon 2027-03-01 02:00 to Mon 2027-03-01 03:00 UTC\n/);
});

test('a paused cluster has no time, although it has those of its earlier work', () => {
  const paused = {
    ...stages[1],
    clusters: stages[1].clusters.map((each) => ({ ...each, state: 'Paused', forecast: undefined })),
  };
  const text = textOf({ ...upgrade, rollouts: [{ ...upgrade.rollouts[0], stages: [stages[0], paused] }] });
  expect(text).toContain('stage ope gets it at no time that can be forecast');
  expect(text).toMatch(/ope-1, ope-2 +\? +\?/);
});

test('a plan that could not compare everything does not say that nothing changes', () => {
  const findings = [{ severity: 'Info', code: 'NotCompared', message: 'The values of Secrets are not sent.' }];
  expect(textOf({ findings })).toMatch(/^No difference was found, but not everything could be compared\./);
});

test('a comment gives up the diffs before any finding or deletion, and says so', () => {
  const diff = times(30, (line) => `+  - line ${line}\n`).join('');
  const objects = times(1500, (index) => object('ConfigMap', `map-${index}`, 'Update', { diff: `@@ data\n${diff}` }));
  const comment = markdownOf({
    ...upgrade,
    differences: [difference(['dev-1'], [...objects, object('Secret', 'last', 'Delete')])],
  });
  expect(comment).toMatch(/^<!-- sluice-plan -->\n.*\*\*Blocker\*\*.*- DELETE Secret last/s);
  expect(comment).toMatch(/This comment leaves out 1401 objects, \d+ lines of diffs\. `sluice plan --full`/);
  expect(markdownOf(upgrade)).not.toContain('leaves out');
});

test('a comment always fits, whatever the plan has', () => {
  const count = (most) => fc.constantFrom(0, 1, most);
  const text = fc
    .tuple(fc.constantFrom('a', '<', '😀', '`'), fc.constantFrom(1, 100, 1200))
    .map(([unit, length]) => unit.repeat(length));
  const shape = fc.record({
    changes: count(26),
    groups: count(12),
    objects: count(12),
    findings: count(110),
    text,
    full: fc.boolean(),
  });
  const fits = fc.property(shape, ({ changes, groups, objects, findings, text, full }) => {
    const ids = times(changes, (index) => `addon/${index}`);
    const objectAt = (index) =>
      object('Deployment', text + index, ['Delete', 'TakeOver'][index % 2], {
        ...{ restarts: true, replicas: { from: 3, to: 1 }, images: [{ from: text, to: text + index }] },
        diff: `@@ spec\n+${text}\n`,
      });
    const all = times(objects, objectAt);
    const comment = markdownOf(
      {
        changes: ids,
        differences: ids.flatMap((change, at) =>
          times(at === 0 ? groups : 1, (index) => ({
            ...difference([`c${index}`], all),
            change,
            summary: text + index,
            diff: text,
            irreversible: [text + index],
          })),
        ),
        findings: times(findings, (index) => ({
          severity: 'Blocker',
          code: 'RenderFailed',
          object: text,
          message: text + index,
        })),
        removals: ids.map((change) => ({ change, cause: 'Deleted', parts: [text], clusters: [text] })),
        rollouts: ids.map((change) => ({ ...upgrade.rollouts[0], change, summary: text })),
      },
      full,
    );
    expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(maxCommentBytes);
  });
  const worst = { changes: 26, groups: 12, objects: 12, findings: 110, text: '<'.repeat(1200), full: true };
  fc.assert(fits, { numRuns: 6, examples: [[worst]] });
});
