import { z } from 'zod';
import { conditionProblem } from '../expressions/gate-condition.ts';
import { hasValidPlaceholders } from '../expressions/substitution.ts';
import type { FailedContainer } from '../kubernetes/failed-container.ts';
import { uniqueBy } from '../validation/unique.ts';
import { durationUpTo, positiveDuration } from '../values/duration.ts';
import { dnsLabel, type FieldPath, type Reference } from './resource.ts';
import { secretNameRef, secretReference } from './secret.ts';

export const gateDefaults = {
  interval: '1m',
  failureLimit: 0,
  timeout: '30s',
  jobTimeout: '10m',
  httpCondition: 'status >= 200 && status < 300',
} as const;

const template = z.string().min(1, 'must not be empty').max(10_000).superRefine(hasValidPlaceholders);

const withoutPlaceholders = (text: string): string => text.replaceAll(/\$\{\{.*?\}\}/gs, '1');

const useCredentials = 'must not hold credentials; put them in a Secret and set credentials.secretRef';

const url = template
  .refine((text) => /^https?:\/\/[^\s/]/.test(text) && URL.canParse(withoutPlaceholders(text)), {
    error: 'must be a URL that starts with https:// or http://',
    abort: true,
  })
  .refine((text) => !/^\w+:\/\/[^/?#]*@/.test(withoutPlaceholders(text)), useCredentials);

const headerName = z
  .string()
  .regex(/^[\w-]+$/, 'must be the name of a header')
  .refine((name) => !/^((proxy-)?authorization|cookie)$/i.test(name), useCredentials);

const endpoint = z.strictObject({
  url,
  inCluster: z
    .boolean()
    .optional()
    .describe(
      "The URL names a Service of the cluster that is checked, as http://NAME.NAMESPACE.svc:PORT, and is reached through that cluster's API server.",
    ),
  headers: z.record(headerName, template).optional().describe('Headers to send. Put secret ones in credentials.'),
  credentials: z
    .strictObject({ secretRef: secretNameRef })
    .optional()
    .describe(
      'A Secret with the key token, or username and password. A key such as header.X-Api-Key adds a header, and ca.crt, tls.crt and tls.key set up TLS.',
    ),
});
export type Endpoint = z.infer<typeof endpoint>;

const prometheus = endpoint.extend({
  query: template.describe('An instant query. The condition must be true for every series.'),
});
export type PrometheusSource = z.infer<typeof prometheus>;

const hasContainers = z.object({ template: z.object({ spec: z.object({ containers: z.array(z.unknown()).min(1) }) }) });

const job = z.strictObject({
  namespace: dnsLabel,
  spec: z
    .record(z.string(), z.unknown())
    .superRefine(hasValidPlaceholders)
    .refine((spec) => hasContainers.safeParse(spec).success, "must be a Job's spec, with template.spec.containers")
    .describe('The spec of a batch/v1 Job.'),
});
export type JobSource = z.infer<typeof job>;

const objects = z
  .strictObject({
    apiVersion: z.string().regex(/^([a-z0-9][-a-z0-9.]*\/)?v\w+$/, 'must be such as v1 or apps/v1'),
    kind: z.string().regex(/^[A-Z]\w*$/, 'must be a kind, such as Deployment'),
    namespace: dnsLabel.optional().describe('The namespace of the objects. By default, all namespaces.'),
    name: template.optional().describe('The name of a single object to check.'),
    labelSelector: z.string().min(1).optional().describe('Selects the objects as in kubectl, such as a=b,c!=d.'),
  })
  .refine(({ name, labelSelector }) => !(name && labelSelector), {
    path: ['labelSelector'],
    error: 'cannot be used together with name',
  });
export type ObjectsSource = z.infer<typeof objects>;

const gateFields = z.strictObject({
  name: dnsLabel,
  prometheus: prometheus.optional().describe('Checks the result of a Prometheus query.'),
  http: endpoint.optional().describe('Checks the response to a GET request.'),
  job: job.optional().describe('Runs a Job in the cluster, which must complete.'),
  cel: objects.optional().describe('Checks objects in the cluster. The condition must be true for each.'),
  condition: z
    .string()
    .optional()
    .describe('A CEL expression that is true when all is well. For http, the default is any 2xx status.'),
  interval: positiveDuration.optional().describe('The time between checks. Default 1m.'),
  timeout: durationUpTo('1d').optional().describe('How long one check may take. Default 30s, or 10m for a Job.'),
  failureLimit: z
    .int()
    .min(0, 'must be 0 or more')
    .optional()
    .describe('How many failed checks to tolerate on one cluster. One more fails the cluster. Default 0.'),
  passAfter: z
    .int()
    .min(1, 'must be 1 or more')
    .optional()
    .describe(
      'Ends the soak early, once every gate that sets this has passed so many times on every cluster since it last failed.',
    ),
});
export type Gate = z.infer<typeof gateFields>;

function hasOneSource(gate: Gate, context: z.RefinementCtx): void {
  const complain = (path: string[], message: string | undefined): void => {
    if (message) context.addIssue({ code: 'custom', path, message });
  };
  const [source, ...others] = (['prometheus', 'http', 'job', 'cel'] as const).filter((field) => gate[field]);
  for (const other of others) complain([other], `cannot be used together with ${source}; make it a gate of its own`);
  if (!source) complain([], 'needs one of prometheus, http, job and cel');
  else if (others.length === 0) complain(['condition'], conditionMistake(source, gate.condition));
}

/** Returns the Service that a host such as `prometheus.monitoring.svc` names. */
export function serviceOfHost(host: string): { name: string; namespace: string } | undefined {
  const [, name, namespace] = /^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.cluster\.local)?$/.exec(host) ?? [];
  return name && namespace ? { name, namespace } : undefined;
}

function isReachableInCluster(gate: Gate, context: z.RefinementCtx): void {
  const source = gate.prometheus ? 'prometheus' : 'http';
  const given = gate[source];
  const complain = (field: string, message: string) =>
    context.addIssue({ code: 'custom', path: [source, field], message });
  if (!given?.inCluster) return;
  if (!serviceOfHost(URL.parse(withoutPlaceholders(given.url))?.hostname ?? ''))
    complain('url', 'with inCluster, must name a Service, such as http://prometheus.monitoring.svc:9090');
  if (given.credentials)
    complain('credentials', 'cannot be used with inCluster, since the API server passes no login on');
}

function conditionMistake(source: 'prometheus' | 'http' | 'job' | 'cel', condition?: string): string | undefined {
  if (source === 'job') return condition === undefined ? undefined : 'must be left out: a Job passes by completing';
  if (condition !== undefined) return conditionProblem(source, condition);
  if (source === 'http') return undefined;
  return `is required, such as ${source === 'cel' ? 'object.status.phase == "Bound"' : 'value < 1'}`;
}

export const gates = z
  .array(gateFields.superRefine(hasOneSource).superRefine(isReachableInCluster))
  .max(20, 'may have at most 20 gates')
  .superRefine(uniqueBy('name'));

/** Lists the Secrets that gates name. `path` leads to the list of gates. */
export function gateReferences(list: readonly Gate[] | undefined, path: FieldPath): Reference[] {
  return (list ?? []).flatMap((gate, index) =>
    (['prometheus', 'http'] as const).flatMap((source) =>
      secretReference(gate[source]?.credentials?.secretRef, [...path, index, source, 'credentials', 'secretRef']),
    ),
  );
}

/** What one check of a gate found. After `Running`, the caller asks again with the same id. */
export interface GateOutcome {
  readonly result: 'Passed' | 'Failed' | 'Inconclusive' | 'Running';
  readonly message: string;
  readonly failedContainers?: readonly FailedContainer[];
}
