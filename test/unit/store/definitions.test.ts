import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { amount } from '../../../src/model/values/amount.ts';
import { podAccess } from '../../../src/store/kubernetes/installation.ts';
import { structuralSchemaOf } from '../../../src/store/kubernetes/structural.ts';
import { packageRoot, packageVersion } from '../../../src/system/process/package.ts';
import { parseYaml } from '../../../src/yaml/index.ts';

test('the chart has the version of the package', () => {
  const chart = parseYaml(readFileSync(join(packageRoot, 'deploy/sluice/Chart.yaml'), 'utf8'));
  expect(chart).toMatchObject({ version: packageVersion, appVersion: packageVersion });
});

const freeForm = { 'x-kubernetes-preserve-unknown-fields': true };

test.for([
  ['a count or a share', amount, { 'x-kubernetes-int-or-string': true }],
  ['one of two texts', z.union([z.literal('a'), z.string().regex(/^b/)]), { type: 'string' }],
  [
    'one of two mappings',
    z.union([z.object({ a: z.int() }), z.object({ b: z.int() })]),
    { type: 'object', ...freeForm },
  ],
  ['anything', z.unknown(), { nullable: true, ...freeForm }],
  ['free-form values', z.record(z.string(), z.unknown()), { type: 'object', ...freeForm }],
  ['labels', z.record(z.string(), z.string()), { type: 'object', additionalProperties: { type: 'string' } }],
  ['a pattern that Go lacks', z.string().regex(/^(?=.)a?$/), { type: 'string' }],
  ['a bounded integer', z.int().min(1), { type: 'integer', minimum: 1 }],
])('%s has a structural schema', ([, schema, expected]) => {
  expect(structuralSchemaOf(schema)).toEqual(expected);
});

test('a pod reaches its own cluster with the mounted token, over either kind of address', () => {
  expect(podAccess({ KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' }, '/mount')).toEqual({
    server: 'https://[::1]:6443',
    cluster: { 'certificate-authority': '/mount/ca.crt' },
    user: { tokenFile: '/mount/token' },
  });
  expect(() => podAccess({})).toThrow('works only in a pod');
});
