import { expect, test } from 'vitest';
import { formatPath } from '../../../src/model/reporting/wording.ts';
import { gateReferences, gates } from '../../../src/model/resources/gate.ts';
import { check } from '../../../src/model/validation/schema-errors.ts';

const http = { url: 'https://example.com/healthz' };
const prometheus = { url: 'https://example.com', query: 'up' };
const job = { namespace: 'smoke', spec: { template: { spec: { containers: [{ name: 'a', image: 'a' }] } } } };
const cel = { apiVersion: 'v1', kind: 'Node' };

const mistakesOf = (...list) =>
  check(
    gates,
    list.map((gate) => ({ name: 'probe', ...gate })),
  ).mistakes?.map(({ path, message }) => `${formatPath(path)}: ${message}`);

test.each([
  [{}, '[0]: needs one of prometheus, http, job and cel'],
  [{ http, job }, '[0].job: cannot be used together with http'],
  [{ prometheus }, '[0].condition: is required, such as value < 1'],
  [{ prometheus, condition: 'status == 200' }, '[0].condition: is not valid CEL over value, labels and cluster'],
  [{ prometheus, condition: 'value + 1' }, 'must give a bool, but gives a double'],
  [{ prometheus, condition: 'value < "1"' }, 'is not valid CEL'],
  [{ prometheus: { ...prometheus, query: 'up{c="${{ cluster.nam }}"}' }, condition: 'true' }, '[0].prometheus.query: '],
  [{ http: { url: 'https://example.com/${{ cluster.name' } }, 'is never closed'],
  [{ http: { url: 'file:///etc/hosts' } }, '[0].http.url: must be a URL'],
  [{ http: { url: 'https://user:secret@example.com' } }, '[0].http.url: must not hold credentials'],
  [{ http: { ...http, headers: { Authorization: 'Bearer secret' } } }, 'must not hold credentials'],
  [{ http: { ...http, inCluster: true } }, '[0].http.url: with inCluster, must name a Service'],
  [
    { http: { url: 'http://web.shop.svc', inCluster: true, credentials: { secretRef: { name: 'probe' } } } },
    '[0].http.credentials: cannot be used with inCluster',
  ],
  [{ http, failureLimit: -1 }, '[0].failureLimit: must be 0 or more'],
  [{ http, interval: '0s' }, '[0].interval: must be longer than zero'],
  [{ job, condition: 'true' }, '[0].condition: must be left out'],
  [{ job: { ...job, spec: { containers: [] } } }, "[0].job.spec: must be a Job's spec"],
  [{ cel: { ...cel, name: 'a', labelSelector: 'a=b' }, condition: 'true' }, 'cannot be used together with name'],
  [{ cel, condition: 'object.' }, 'is not valid CEL over object and cluster'],
])('%j is refused', (gate, words) => {
  expect(mistakesOf(gate)).toEqual([expect.stringContaining(words)]);
});

test('names are unique', () => {
  expect(mistakesOf({ http }, { job })).toEqual(['[1].name: "probe" appears twice in this list']);
});

test('credentials are references to secrets', () => {
  const list = [{ job }, { http: { ...http, credentials: { secretRef: { name: 'probe' } } } }];
  expect(gateReferences(list, ['gates'])).toEqual([
    { kind: 'Secret', name: 'probe', path: ['gates', 1, 'http', 'credentials', 'secretRef', 'name'] },
  ]);
});
